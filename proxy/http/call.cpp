#include "proxy/http/call.hpp"

#include <fmt/core.h>

#include "policy/base/units.hpp"
#include "policy/message/login.hpp"
#include "policy/message/trailers.hpp"
#include "proxy/http/logins.hpp"

namespace picket::http {
namespace {

/// How long a server that has answered in full may leave the rest of the request unread.
constexpr net::Timeout after_answer{.span = std::chrono::seconds(1),
                                    .grace = std::chrono::seconds(1)};

}  // namespace

Call::Call(Pool& pool, const Endpoint& endpoint, Connection connection, const RequestHead& head,
           Framing framing, BodySource& body)
    : pool_(pool),
      endpoint_(endpoint),
      channel_(std::move(connection.channel)),
      source_(body),
      holder_(connection.holder),
      is_chunked_(framing.kind == Framing::Kind::chunked),
      is_head_(head.method == "HEAD"),
      is_reused_(connection.is_reused),
      awaits_invitation_(head.headers.has("Expect")) {
  holder_.has_login = holder_.has_login || logs_connection_in(head.headers);
  Bytes& out = channel_->text();
  out.append(head.method, " ", head.target, " HTTP/1.1\r\n");
  head.headers.append_to(out);
  framing.append_header(out);
  out.append("\r\n");
  // The start of the body leaves in one packet with the head.
  last_piece_ = source_.poll();
  channel_->queue_body(last_piece_.bytes, is_chunked_, last_piece_.status == Piece::Status::last);
}

Call::~Call() {
  if (!is_persistent_ || sending_ != Sending::done || !answer_ || !answer_->is_done() ||
      answer_->chunks().is_mended()) {
    return;
  }
  if (!holder_.has_login) {
    pool_.release(endpoint_, std::move(channel_));
  } else if (holder_.logins != nullptr) {
    holder_.logins->release(endpoint_, std::move(channel_), holder_.turn);
  }
}

void Call::send_more() {
  while (sending_ == Sending::under_way && !last_piece_.has_failed()) {
    if (const net::Io status = channel_->flush(); status != net::Io::ok) {
      // A failed write is not the end: the server may have answered before it closed.
      sending_ = status == net::Io::blocked ? Sending::under_way : Sending::stopped;
      return;
    }
    if (last_piece_.status == Piece::Status::last) {
      sending_ = Sending::done;
      return;
    }
    last_piece_ = source_.poll();
    if (last_piece_.status == Piece::Status::blocked) {
      return;
    }
    channel_->queue_body(last_piece_.bytes, is_chunked_, last_piece_.status == Piece::Status::last);
  }
}

Async<std::optional<Lost>> Call::await_progress(net::Timeout timeout,
                                                std::optional<net::Deadline>& deadline) {
  if (sending_ == Sending::under_way && last_piece_.has_failed()) {
    co_return Lost{Lost::Kind::source, "the request's body broke off"};
  }
  if (client_ != nullptr && client_->has_peer_left()) {
    co_return Lost{Lost::Kind::source, "the client has left"};
  }
  const bool awaits_source =
      sending_ == Sending::under_way && last_piece_.status == Piece::Status::blocked;
  if (awaits_source && source_.stream() == nullptr) {
    last_piece_ = co_await source_.fetch();
    channel_->queue_body(last_piece_.bytes, is_chunked_, last_piece_.status == Piece::Status::last);
    co_return std::nullopt;
  }
  if (std::exchange(traffic_seen_, channel_->traffic()) != channel_->traffic() || !deadline) {
    deadline.emplace(timeout);
  }
  bool is_ready = false;
  if (awaits_source) {
    is_ready = co_await channel_->stream().changed_or(*source_.stream(), *deadline);
  } else if (client_ != nullptr) {
    is_ready = co_await channel_->stream().changed_or(*client_, *deadline);
  } else {
    is_ready = co_await channel_->stream().changed(*deadline);
  }
  if (is_ready) {
    co_return std::nullopt;
  }
  const bool was_cut_short = net::Clock::now() < deadline->at;
  co_return Lost{
      Lost::Kind::silence,
      was_cut_short
          ? fmt::format("picket stopped before {} had answered", endpoint_.name)
          : fmt::format("{} was silent for {}", endpoint_.name, format_duration(timeout.span))};
}

Lost Call::broken(std::string_view when) const {
  const std::string& error = channel_->stream().error();
  if (channel_->stream().was_refused()) {
    return {Lost::Kind::refused,
            fmt::format("cannot connect to {}: {}", endpoint_.address.text(), error)};
  }
  return {Lost::Kind::broken, fmt::format("{}'s connection ended {}{}{}", endpoint_.name, when,
                                          error.empty() ? "" : ": ", error)};
}

Lost Call::malformed(std::string_view why) const {
  return {Lost::Kind::broken,
          fmt::format("{}'s answer is not valid HTTP/1.1: {}", endpoint_.name, why)};
}

Result<ResponseHead, Lost> Call::take_head() {
  const std::size_t size = std::exchange(scanner_, HeadScanner(Sender::server)).size();
  auto response = read_response_head(channel_->input().substr(0, size), is_head_);
  channel_->consume(size);
  if (!response) {
    return malformed(response.error().message);
  }
  const ResponseHead& head = response->head;
  if (head.status >= 200) {
    answer_.emplace(*channel_, response->framing, Sender::server);
    is_persistent_ = response->is_persistent;
  }
  if (response->framing.kind == Framing::Kind::chunked) {
    connection_options_ = head.headers.repeats("Connection")
                              ? join(head.headers.values("Connection"), ",")
                              : std::string(head.headers.get("Connection").value_or(""));
  }
  // A login's next step needs this connection, which is of no use with half a request on it.
  const bool is_challenge =
      head.status == 401 && holder_.has_login && is_persistent_ && !awaits_invitation_;
  if (head.status >= 300 && sending_ == Sending::under_way && !is_challenge) {
    sending_ = Sending::stopped;
  }
  return std::move(response->head);
}

Async<Result<ResponseHead, Lost>> Call::read_head(net::Timeout timeout) {
  std::optional<net::Deadline> deadline;
  while (true) {
    switch (scanner_.scan(channel_->input(), max_response_head)) {
      case HeadScanner::Status::complete:
        co_return take_head();
      case HeadScanner::Status::too_large:
        co_return malformed("its head is over " + format_size(max_response_head));
      case HeadScanner::Status::bare_line_feed:  // only in a request
      case HeadScanner::Status::incomplete:
        break;
    }
    send_more();
    const net::Io status = channel_->fill();
    has_heard_ = has_heard_ || status == net::Io::ok;
    if (status == net::Io::blocked) {
      auto lost = co_await await_progress(timeout, deadline);
      if (lost) {
        co_return std::move(*lost);
      }
    } else if (status != net::Io::ok) {
      co_return broken("before an answer");
    }
  }
}

Async<Result<Piece, Lost>> Call::read_body(net::Timeout timeout) {
  std::optional<net::Deadline> deadline;
  while (true) {
    send_more();
    const Piece piece = known(answer_).poll();
    if (piece.has_failed()) {
      co_return piece.status == Piece::Status::cut ? broken("inside its answer")
                                                   : malformed("bad chunked framing");
    }
    if (piece.status == Piece::Status::last && sending_ == Sending::under_way) {
      co_await finish_sending();
    }
    if (piece.status != Piece::Status::blocked) {
      co_return piece;
    }
    auto lost = co_await await_progress(timeout, deadline);
    if (lost) {
      co_return std::move(*lost);
    }
  }
}

Headers Call::trailers() const {
  const std::string_view lines = known(answer_).chunks().trailer_lines();
  return lines.empty() ? Headers() : read_trailers(lines, connection_options_);
}

Async<> Call::finish_sending() {
  std::optional<net::Deadline> deadline;
  while (sending_ == Sending::under_way) {
    const auto lost = co_await await_progress(after_answer, deadline);
    if (lost) {
      sending_ = Sending::stopped;
    }
    send_more();
  }
}

}  // namespace picket::http
