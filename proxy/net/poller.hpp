#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <memory>

namespace picket::net {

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

  explicit Poller(boost::asio::io_context& context);

  /// False, with errno set, if the kernel refuses.
  bool add(int socket, Watcher& watcher);
  void remove(int socket);

 private:
  void dispatch();

  boost::asio::posix::basic_stream_descriptor<boost::asio::io_context::executor_type> set_;
};

}  // namespace picket::net
