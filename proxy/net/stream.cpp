#include "proxy/net/stream.hpp"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <boost/asio/post.hpp>

#include "proxy/net/loop_state.hpp"
#include "proxy/net/peer_user.hpp"

namespace picket::net {
namespace {

/// How much a stream may move before others get a turn.
constexpr std::size_t turn_bytes = std::size_t{512} * 1024;
constexpr std::size_t tls_record_bytes = std::size_t{16} * 1024;
constexpr std::size_t most_parts = 4;

}  // namespace

struct Stream::State final : Poller::Watcher {
  Poller& poller = Loop::current().state().poller;
  File file;
  int socket = -1;
  Waker waker;
  const Waker* borrowed_waker = nullptr;
  std::optional<TlsSession> tls;
  std::string error;
  std::function<void()> on_leaving;
  std::optional<std::uint32_t> peer_user;
  std::size_t moved_this_turn = 0;
  bool may_have_input = true;           // else a read need not ask the kernel
  std::atomic<bool> has_ended = false;  // read by other threads too
  bool is_abrupt = false;

  void on_ready(bool has_input, bool is_at_end) override {
    may_have_input = may_have_input || has_input;
    if (is_at_end) {
      has_ended = true;
      tell_of_leaving();
    }
    wake();
  }

  void tell_of_leaving() {
    if (has_ended && on_leaving) {
      std::exchange(on_leaving, nullptr)();
    }
  }

  void wake() {
    moved_this_turn = 0;
    (borrowed_waker != nullptr ? *borrowed_waker : waker).wake();
  }

  Moved give_way() {
    moved_this_turn = 0;
    asio::post(executor(), [this, self = shared_from_this()] { wake(); });
    return {Io::blocked};
  }

  Moved count(std::size_t bytes) {
    moved_this_turn += bytes;
    return {Io::ok, bytes};
  }

  Moved fail(std::string why) {
    error = std::move(why);
    return {Io::failed};
  }

  Moved follow(TlsSession::Step step) {
    switch (step.status) {
      case TlsSession::Status::ok:
        return count(step.bytes);
      case TlsSession::Status::wants_read:
      case TlsSession::Status::wants_write:
        return {Io::blocked};
      case TlsSession::Status::closed:
        return {Io::closed};
      case TlsSession::Status::failed:
        break;
    }
    return fail("TLS: " + known(tls).error());
  }

  bool is_drained() const { return !may_have_input && !has_ended && !tls; }

  Moved receive(std::span<char> buffer) {
    if (is_drained()) {
      return {Io::blocked};
    }
    const ssize_t received = ::recv(socket, buffer.data(), buffer.size(), 0);
    may_have_input = received == std::ssize(buffer);
    if (received < 0) {
      return errno == EAGAIN ? Moved{Io::blocked} : fail(last_error());
    }
    const auto bytes = static_cast<std::size_t>(received);
    return bytes == 0 ? Moved{Io::closed} : count(bytes);
  }

  Moved send(std::span<const std::string_view> parts) {
    std::array<iovec, most_parts> vectors{};
    msghdr message{.msg_iov = vectors.data()};
    for (const std::string_view part : parts) {
      vectors.at(message.msg_iovlen++) = {const_cast<char*>(part.data()), part.size()};
    }
    const ssize_t sent = ::sendmsg(socket, &message, MSG_NOSIGNAL);
    if (sent < 0) {
      return errno == EAGAIN ? Moved{Io::blocked} : fail(last_error());
    }
    return count(static_cast<std::size_t>(sent));
  }

  /// Gathers the parts into one record, and so into one packet where they fit.
  Moved send_record(std::span<const std::string_view> parts) {
    thread_local std::string record;
    record.clear();
    for (const std::string_view part : parts) {
      record += part.substr(0, tls_record_bytes - record.size());
    }
    return follow(known(tls).write(record));
  }
};

Result<Stream> Stream::adopt(File socket) {
  auto state = std::make_shared<State>();
  if (::fcntl(socket.get(), F_SETFL, O_NONBLOCK) != 0 || !state->poller.add(socket.get(), *state)) {
    return Error{last_error()};
  }
  state->socket = socket.get();
  state->file = std::move(socket);
  const int on = 1;
  ::setsockopt(state->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return Stream(std::move(state));
}

Stream::~Stream() {
  if (!state_) {
    return;
  }
  if (state_->tls && !state_->is_abrupt) {
    state_->tls->send_close_notify();
  }
  state_->poller.remove(state_->socket);
  state_->file = File();
}

Async<std::optional<Error>> Stream::start_tls(const TlsContext& context, const Address* server,
                                              Deadline deadline, std::string_view received) {
  TlsSession& tls = state_->tls.emplace(context, state_->socket, server);
  if (!received.empty()) {
    tls.put_back(received);
  }
  while (true) {
    const Io status = state_->follow(tls.handshake()).status;
    if (status == Io::ok) {
      co_return std::nullopt;
    }
    if (status != Io::blocked) {
      co_return Error{status == Io::closed ? "TLS: closed during the handshake" : error()};
    }
    const bool is_ready = co_await changed(deadline);
    if (!is_ready) {
      co_return Error{"TLS: the handshake timed out"};
    }
  }
}

Moved Stream::read(std::span<char> buffer) {
  if (state_->moved_this_turn >= turn_bytes) {
    return state_->give_way();
  }
  return state_->tls ? state_->follow(state_->tls->read(buffer)) : state_->receive(buffer);
}

bool Stream::is_drained() const { return state_->is_drained(); }

Moved Stream::write(std::span<const std::string_view> parts) {
  if (state_->moved_this_turn >= turn_bytes) {
    return state_->give_way();
  }
  return state_->tls ? state_->send_record(parts) : state_->send(parts);
}

Waker::Awaiter Stream::changed(Deadline deadline) { return state_->waker.wait(deadline); }

Async<bool> Stream::changed_or(Stream& other, Deadline deadline) {
  other.state_->borrowed_waker = &state_->waker;
  const bool is_ready = co_await changed(deadline);
  other.state_->borrowed_waker = nullptr;
  co_return is_ready;
}

bool Stream::is_quiet() {
  std::array<char, 1> byte{};
  if (state_->tls) {
    // A session ticket is no message, and only OpenSSL can tell one from data.
    return state_->tls->read(byte).status == TlsSession::Status::wants_read;
  }
  return ::recv(state_->socket, byte.data(), byte.size(), MSG_PEEK) < 0 && errno == EAGAIN;
}

bool Stream::has_peer_left() const { return state_->has_ended; }

void Stream::on_leaving(std::function<void()> tell) {
  state_->on_leaving = std::move(tell);
  state_->tell_of_leaving();
}

std::optional<std::uint32_t> Stream::peer_user() {
  if (!state_->peer_user) {
    state_->peer_user = user_of_peer(state_->socket);
  }
  return state_->peer_user;
}

void Stream::close_sending() {
  if (state_->tls) {
    state_->tls->send_close_notify();
  }
  ::shutdown(state_->socket, SHUT_WR);
}

void Stream::close_abruptly() {
  state_->is_abrupt = true;
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(state_->socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

bool Stream::is_tls() const { return state_->tls.has_value(); }

const std::string& Stream::error() const { return state_->error; }

bool Stream::was_refused() const {
  return state_->tls && is_refused_handshake(state_->tls->failure());
}

}  // namespace picket::net
