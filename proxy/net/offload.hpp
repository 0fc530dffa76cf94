#pragma once

#include <coroutine>
#include <cstdint>
#include <functional>

#include "proxy/net/async.hpp"
#include "proxy/net/budget.hpp"
#include "proxy/net/file.hpp"

namespace picket::net {

/// Work on fewer bytes than this is quick enough for the loop's own thread.
inline constexpr std::uint64_t least_offloaded_bytes = std::uint64_t{256} * 1024;

/// The threads that are no loop's. Each queue has a few jobs at most for each connection.
enum class Crew : std::uint8_t {
  processor,  // one thread, so that large bodies take turns
  disk,
};

void offload(Crew crew, std::function<void()> work, std::coroutine_handle<> then);

/// Awaiting it runs `work`: by the crew if it `is_slow`, and else at once. It needs no frame.
template <class Work>
struct Offloaded : std::suspend_always {
  Crew crew;
  bool is_slow;
  const Work& work;

  void await_suspend(std::coroutine_handle<> waiter) const {
    offload(crew, std::cref(work), waiter);
  }
  bool await_ready() const {
    if (!is_slow) {
      work();
    }
    return !is_slow;
  }
};

/// For work on a body, so that a large one holds no other request up.
template <class Work>
Offloaded<Work> offload_if(bool is_heavy, const Work& work) {
  return {{}, Crew::processor, is_heavy, work};
}

/// For work that may wait for the disk.
template <class Work>
Offloaded<Work> on_disk(const Work& work) {
  return {{}, Crew::disk, true, work};
}

/// Closing a file that has no name frees its blocks, which can take seconds.
void close_in_background(File file, Share descriptor);

}  // namespace picket::net
