#include "proxy/net/tcp.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/asio/ip/tcp.hpp>
#include <vector>

#include "proxy/net/loop_state.hpp"
#include "proxy/net/names.hpp"

namespace picket::net {
namespace {

using namespace std::chrono_literals;
using Tcp = asio::ip::tcp;
using Socket = asio::basic_stream_socket<Tcp, Executor>;
using Resolver = asio::ip::basic_resolver<Tcp, Executor>;
using Acceptor = asio::basic_socket_acceptor<Tcp, Executor>;
using Endpoints = std::vector<Tcp::endpoint>;

/// Where an Asio handler leaves its result. The waiter may have given up by then.
struct Pending {
  Waker waker;
  ErrorCode error = asio::error::timed_out;

  void finish(ErrorCode result) {
    error = result;
    waker.wake();
  }
};

NotSent not_sent(std::string_view action, const Address& address, ErrorCode error) {
  return {fmt::format("cannot {} {}: {}", action, address.text(), error.message()),
          error == asio::error::timed_out};
}

File take_socket(Socket& socket) {
  ErrorCode ignored;
  File file(socket.release(ignored));
  ::fcntl(file.get(), F_SETFD, FD_CLOEXEC);
  return file;
}

Async<Result<Endpoints, NotSent>> resolve(const Address& address, Deadline deadline) {
  ErrorCode error;
  if (const auto ip = asio::ip::make_address(address.host, error); !error) {
    co_return Endpoints(1, Tcp::endpoint(ip, address.port));
  }
  const auto addresses = co_await look_up(address, deadline);
  if (!addresses) {
    co_return addresses.error();
  }
  Endpoints endpoints;
  for (const std::string& text : *addresses) {
    if (const auto ip = asio::ip::make_address(text, error); !error) {
      endpoints.emplace_back(ip, address.port);
    }
  }
  co_return endpoints;
}

}  // namespace

Async<Result<Stream, NotSent>> connect(Address address, Deadline deadline) {
  const auto endpoints = co_await resolve(address, deadline);
  if (!endpoints) {
    co_return endpoints.error();
  }
  ErrorCode error = asio::error::host_not_found;
  std::ptrdiff_t left = std::ssize(*endpoints);
  for (const Tcp::endpoint& endpoint : *endpoints) {
    Deadline share = deadline;  // so that a silent address leaves time for the others
    share.at -= (deadline.at - Clock::now()) / left * (left - 1);
    --left;
    Socket socket(executor());
    const auto pending = std::make_shared<Pending>();
    auto on_connected = [pending](ErrorCode result) { pending->finish(result); };
    socket.async_connect(endpoint, on_connected);
    co_await pending->waker.wait(share);
    error = pending->error;
    if (!error) {
      auto stream = Stream::adopt(take_socket(socket));
      if (!stream) {
        co_return NotSent{stream.error().message};
      }
      co_return std::move(*stream);
    }
  }
  co_return not_sent("connect to", address, error);
}

struct Listener::State {
  Acceptor acceptor{executor()};
  Waker waker;
  bool is_watching = false;
  File spare{::open("/dev/null", O_RDONLY | O_CLOEXEC)};

  /// With no descriptor left, a client would wait in the backlog, never told anything.
  bool close_one_with_the_spare() {
    spare = File();
    const bool has_closed = static_cast<bool>(
        File(::accept4(acceptor.native_handle(), nullptr, nullptr, SOCK_CLOEXEC)));
    spare = File(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    return has_closed;
  }
};

Result<Listener> Listener::open(const Address& address) try {
  Listener listener;
  listener.state_ = std::make_shared<State>();
  Acceptor& acceptor = listener.state_->acceptor;
  // "localhost" must not depend on a resolver, which could name an address that is not loopback.
  const std::string host =
      address.is_loopback() && !address.is_numeric() ? "127.0.0.1" : address.host;
  const Tcp::endpoint endpoint =
      *Resolver(executor())
           .resolve(host, std::to_string(address.port), Resolver::numeric_service)
           .begin();
  acceptor = Acceptor(executor(), endpoint);
  acceptor.non_blocking(true);
  ::fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
  listener.address_ = {address.host, acceptor.local_endpoint().port()};
  return listener;
} catch (const boost::system::system_error& error) {
  return Error{not_sent("listen on", address, error.code()).cause};
}

Result<Listener> Listener::adopt(File socket) try {
  Listener listener;
  listener.state_ = std::make_shared<State>();
  Acceptor& acceptor = listener.state_->acceptor;
  int family = AF_INET;
  socklen_t size = sizeof family;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_DOMAIN, &family, &size);
  acceptor.assign(family == AF_INET6 ? Tcp::v6() : Tcp::v4(), socket.get());
  socket.release();
  acceptor.non_blocking(true);
  const Tcp::endpoint endpoint = acceptor.local_endpoint();
  listener.address_ = {endpoint.address().to_string(), endpoint.port()};
  return listener;
} catch (const boost::system::system_error& error) {
  return Error{"cannot listen: " + error.code().message()};
}

std::optional<Address> local_address(int socket) {
  Tcp::endpoint endpoint;
  auto size = static_cast<socklen_t>(endpoint.capacity());
  if (::getsockname(socket, endpoint.data(), &size) != 0) {
    return std::nullopt;
  }
  asio::ip::address ip = endpoint.address();
  if (ip.is_v6() && ip.to_v6().is_v4_mapped()) {
    ip = asio::ip::make_address_v4(asio::ip::v4_mapped, ip.to_v6());
  }
  return Address{ip.to_string(), endpoint.port()};
}

Async<std::optional<Accepted>> Listener::accept() {
  ErrorCode error;
  while (!Loop::current().state().is_closed) {
    Tcp::endpoint peer;
    Socket socket(executor());
    if (!state_->acceptor.accept(socket, peer, error)) {
      co_return Accepted{take_socket(socket), peer.address().to_string()};
    }
    if (error == asio::error::no_descriptors && state_->close_one_with_the_spare()) {
      continue;
    }
    // Any other failure is a shortage, which time may mend.
    const bool is_empty = error == asio::error::would_block;
    if (is_empty && !std::exchange(state_->is_watching, true)) {
      auto on_ready = [state = state_](ErrorCode) {
        state->is_watching = false;
        state->waker.wake();
      };
      state_->acceptor.async_wait(Acceptor::wait_read, on_ready);
    }
    const Deadline deadline(
        {.span = is_empty ? Duration(1h) : 50ms, .grace = 0s, .is_serving = true});
    co_await state_->waker.wait(deadline);
  }
  std::ignore = state_->acceptor.close(error);
  co_return std::nullopt;
}

}  // namespace picket::net
