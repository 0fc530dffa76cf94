#include "proxy/net/offload.hpp"

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "proxy/net/loop.hpp"

namespace picket::net {

void offload(std::function<void()> work, std::coroutine_handle<> then) {
  static boost::asio::thread_pool thread(1);  // its queue has at most one job for each connection
  boost::asio::post(thread, [work = std::move(work), then, &loop = Loop::current()] {
    work();
    loop.post(then);
  });
}

void close_in_background(File file) {
  constexpr int most_queued = 64;
  static std::atomic<int> queued = 0;
  static boost::asio::thread_pool thread(1);
  if (queued < most_queued) {
    ++queued;
    boost::asio::post(thread, [closed = std::move(file)] { --queued; });
  }
}

}  // namespace picket::net
