#include "proxy/net/offload.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "proxy/net/loop.hpp"

namespace picket::net {
namespace {

boost::asio::thread_pool& threads_of(Crew crew) {
  if (crew == Crew::processor) {
    static boost::asio::thread_pool processor(1);
    return processor;
  }
  static boost::asio::thread_pool disk(4);
  return disk;
}

}  // namespace

void offload(Crew crew, std::function<void()> work, std::coroutine_handle<> then) {
  boost::asio::post(threads_of(crew), [work = std::move(work), then, &loop = Loop::current()] {
    work();
    loop.post(then);
  });
}

void close_in_background(File file, Share descriptor) {
  // Not the disk's crew, all of which a few large files could keep busy.
  static boost::asio::thread_pool closers(2);
  boost::asio::post(closers, [share = std::move(descriptor), closed = std::move(file)]() mutable {
    closed = File();
  });
}

}  // namespace picket::net
