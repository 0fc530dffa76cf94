#include "proxy/net/poller.hpp"

#include <sys/epoll.h>

#include <array>
#include <vector>

namespace picket::net {

Poller::Poller(boost::asio::io_context& context)
    : set_(context.get_executor(), ::epoll_create1(EPOLL_CLOEXEC)) {
  dispatch();
}

bool Poller::add(int socket, Watcher& watcher) {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.ptr = &watcher}};
  return ::epoll_ctl(set_.native_handle(), EPOLL_CTL_ADD, socket, &event) == 0;
}

void Poller::remove(int socket) {
  ::epoll_ctl(set_.native_handle(), EPOLL_CTL_DEL, socket, nullptr);
}

void Poller::dispatch() {
  constexpr int most_events = 128;
  std::array<epoll_event, most_events> events;  // left unset: the kernel fills in what is read
  const auto count = static_cast<std::size_t>(
      std::max(::epoll_wait(set_.native_handle(), events.data(), most_events, 0), 0));
  // One watcher's turn can end another's stream.
  std::vector<std::shared_ptr<Watcher>> watchers(count);
  for (std::size_t index = 0; index < count; ++index) {
    watchers[index] = static_cast<Watcher*>(events[index].data.ptr)->shared_from_this();
  }
  for (std::size_t index = 0; index < count; ++index) {
    const std::uint32_t flags = events[index].events;
    watchers[index]->on_ready((flags & EPOLLIN) != 0,
                              (flags & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0);
  }
  set_.async_wait(decltype(set_)::wait_read, [this](boost::system::error_code error) {
    if (!error) {
      dispatch();
    }
  });
}

}  // namespace picket::net
