#pragma once

#include <cstdint>
#include <functional>

#include "proxy/net/async.hpp"
#include "proxy/net/file.hpp"

namespace picket::net {

/// Work on fewer bytes than this is quick enough for the loop's own thread.
inline constexpr std::uint64_t least_offloaded_bytes = std::uint64_t{256} * 1024;

/// Runs `work` on a thread that is no loop's, so that a large body holds no other request up.
/// There is one such thread, which also bounds the memory that such work takes.
void offload(std::function<void()> work, std::coroutine_handle<> then);

/// Awaiting it runs `work`: so if it is heavy, and else at once, with no coroutine's frame.
template <class Work>
auto offload_if(bool is_heavy, const Work& work) {
  struct Awaiter : std::suspend_always {
    bool is_heavy;
    const Work& work;

    void await_suspend(std::coroutine_handle<> waiter) const { offload(std::cref(work), waiter); }
    bool await_ready() const {
      if (!is_heavy) {
        work();
      }
      return !is_heavy;
    }
  };
  return Awaiter{{}, is_heavy, work};
}

/// Closing a large file that has no name frees its blocks, which can take seconds.
/// If too many wait for that already, this one is closed at once.
void close_in_background(File file);

}  // namespace picket::net
