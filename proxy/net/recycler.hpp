#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>

namespace picket::net {

/// Each request takes and drops the same few blocks of memory: its coroutines' frames, and its
/// buffers. So a thread keeps some of each size, which saves a twentieth of a request's
/// instructions. A block may be given back on any thread.
class Recycler {
 public:
  void* take(std::size_t bytes) {
    const std::size_t steps = steps_for(bytes);
    if (steps >= spares_.size() || spares_[steps] == nullptr) {
      return ::operator new(steps * step);
    }
    steps_kept_ -= steps;
    return std::exchange(spares_[steps], spares_[steps]->next);
  }

  void give_back(void* block, std::size_t bytes) {
    const std::size_t steps = steps_for(bytes);
    if (steps >= spares_.size() || (steps_kept_ + steps) * step > most_kept) {
      ::operator delete(block);
      return;
    }
    steps_kept_ += steps;
    spares_[steps] = new (block) Spare{spares_[steps]};
  }

 private:
  static constexpr std::size_t step = 128;
#ifdef __SANITIZE_ADDRESS__
  static constexpr std::size_t most_kept = 0;  // so that a use after the end is seen
#else
  static constexpr std::size_t most_kept = std::size_t{2} << 20U;
#endif

  struct Spare {
    Spare* next;
  };

  static std::size_t steps_for(std::size_t bytes) { return (bytes + step - 1) / step; }

  std::array<Spare*, 65> spares_{};  // by their size in steps
  std::size_t steps_kept_ = 0;
};

constinit inline thread_local Recycler recycler;

/// For a class whose objects are to come from there.
struct Recycled {
  static void* operator new(std::size_t bytes) { return recycler.take(bytes); }
  static void operator delete(void* block, std::size_t bytes) { recycler.give_back(block, bytes); }
};

}  // namespace picket::net
