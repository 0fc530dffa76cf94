#include "proxy/net/offload.hpp"

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "proxy/net/loop.hpp"

namespace picket::net {

Async<> offload(const std::function<void()>& work) {
  static boost::asio::thread_pool thread(1);  // its queue has at most one job for each connection
  Latch is_done;
  boost::asio::post(thread, [&work, &is_done, &loop = Loop::current()] {
    work();
    loop.post([&is_done] { is_done.open(); });
  });
  co_await is_done.wait();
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
