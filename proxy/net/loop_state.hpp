// For net/ only: this is where Asio comes in.

#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <cstddef>
#include <memory>
#include <optional>
#include <unordered_set>

#include "proxy/net/loop.hpp"

namespace picket::net {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Executor = asio::io_context::executor_type;

/// Tells streams when their sockets may have become ready. Asio's `async_wait` asks the kernel anew
/// for each wait; here a socket is registered once, edge-triggered, and Asio waits for them all.
class Poller {
 public:
  class Watcher : public std::enable_shared_from_this<Watcher> {
   public:
    virtual ~Watcher() = default;
    /// `has_ended` if the peer has closed or the connection has failed.
    virtual void on_ready(bool has_input, bool has_ended) = 0;
  };

  explicit Poller(asio::io_context& context);

  /// False, with errno set, if the kernel refuses.
  bool add(int socket, Watcher& watcher);
  void remove(int socket);

 private:
  void dispatch();

  asio::posix::basic_stream_descriptor<Executor> set_;
};

struct Loop::State {
  std::unordered_set<Waker::State*> wakers;  // outlives `context`, whose handlers own wakers
  asio::io_context context{1};
  Poller poller{context};
  std::vector<std::coroutine_handle<>> at_end_of_turn;
  std::size_t running = 0;
  std::optional<Instant> stopped_at;
  bool is_closed = false;  // by `stop`

  void end_if_idle() {
    if (is_closed && running == 0) {
      context.stop();
    }
  }
};

inline Executor executor() { return Loop::current().state().context.get_executor(); }

}  // namespace picket::net
