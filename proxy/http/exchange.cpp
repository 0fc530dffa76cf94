#include "proxy/http/exchange.hpp"

#include "policy/base/units.hpp"
#include "policy/message/login.hpp"
#include "proxy/http/logins.hpp"

namespace picket::http {
namespace {

/// Reading this much of a body that nobody wants is cheaper than a new connection.
constexpr std::uint64_t most_skipped = 1 * mib;

}  // namespace

Exchange::Exchange(Channel& channel, const std::string& peer, std::shared_ptr<Logins>& logins,
                   RequestHead&& request, Framing framing)
    : channel_(channel),
      peer_(peer),
      logins_(logins),
      request_(std::move(request)),
      body_(channel, framing),
      is_head_(request_.method == "HEAD"),
      is_http_1_0_(request_.is_http_1_0),
      keeps_alive_(is_persistent(request_.headers, is_http_1_0_)),
      awaits_invitation_(!is_http_1_0_ && !body_.is_done() &&
                         request_.headers.lists("Expect", "100-continue")) {}

const std::shared_ptr<Logins>& Exchange::logins_for(const RequestHead& outgoing) {
  if (logs_connection_in(outgoing.headers)) {
    logins_ = logins_ ? logins_ : std::make_shared<Logins>();
    logins_->latest =
        std::make_shared<const std::string>(outgoing.headers.get("Authorization").value_or(""));
  }
  return logins_;
}

Async<> Exchange::invite_body() {
  if (std::exchange(awaits_invitation_, false) && status_ == 0) {
    channel_.text().append("HTTP/1.1 100 Continue\r\n\r\n");
    co_await flush();
  }
}

Async<Checked<std::string_view>> Exchange::read_body() {
  if (awaits_invitation_) {
    co_await invite_body();
  }
  Piece piece = body_.poll();
  if (piece.status == Piece::Status::blocked) {
    // Beyond the timeout, each byte buys a millisecond: a trickle cannot keep a connection for
    // ever.
    net::Deadline deadline(client_timeout);
    deadline.at = std::min(
        deadline.at, began_at_ + client_timeout.span + Duration(std::min(body_.received(), gib)));
    while (piece.status == Piece::Status::blocked) {
      const bool is_ready = co_await channel_.stream().changed(deadline);
      if (!is_ready) {
        break;
      }
      piece = body_.poll();
    }
  }
  if (piece.status == Piece::Status::more || piece.status == Piece::Status::last) {
    co_return piece.bytes;
  }
  keeps_alive_ = false;
  co_return refusal_for(piece);
}

Async<> Exchange::send_interim(const ResponseHead& head) {
  if (head.status == 100) {
    co_await invite_body();
  } else if (!is_http_1_0_ && status_ == 0 && !is_broken_) {
    append_status_line(channel_.text(), head);
    head.headers.append_to(channel_.text());
    channel_.text().append("\r\n");
    co_await flush();
  }
}

bool Exchange::can_skip_rest_of_body() const {
  const auto size = body_.framing().size();
  return body_.is_done() ||
         (!awaits_invitation_ && size && *size - body_.received() <= most_skipped);
}

void Exchange::begin(ResponseHead head, std::optional<std::uint64_t> length) {
  invariant(status_ == 0, "a request has one answer");
  status_ = head.status;
  if (!is_head_ && !is_bodiless(status_)) {
    answer_framing_ =
        length ? Framing::of_length(*length)
               : Framing{is_http_1_0_ ? Framing::Kind::until_close : Framing::Kind::chunked};
  }
  if (answer_framing_.kind != Framing::Kind::none || status_ == 204) {
    head.headers.remove("Content-Length");
  }
  if (answer_framing_.kind != Framing::Kind::chunked) {
    head.headers.remove("Trailer");
  }
  keeps_alive_ = keeps_alive_ && can_skip_rest_of_body() && !net::Loop::current().is_stopping() &&
                 answer_framing_.kind != Framing::Kind::until_close;

  Bytes& out = channel_.text();
  append_status_line(out, head);
  head.headers.append_to(out);
  if (!head.headers.has("Date")) {
    out.append("Date: ", http_date(), "\r\n");
  }
  answer_framing_.append_header(out);
  if (status_ == 101) {
    keeps_alive_ = false;
  } else if (!keeps_alive_) {
    out.append("Connection: close\r\n");
  } else if (is_http_1_0_) {
    out.append("Connection: keep-alive\r\n");
  }
  out.append("\r\n");
}

Async<> Exchange::send_body(std::string_view bytes, bool is_last) {
  const bool is_chunked = answer_framing_.kind == Framing::Kind::chunked;
  if (!is_broken_ && is_chunked && is_last && trailer_lines_.size() > 0) {
    channel_.queue_last_chunk(bytes, trailer_lines_.view());
  } else if (!is_broken_ && answer_framing_.kind != Framing::Kind::none) {
    channel_.queue_body(bytes, is_chunked, is_last);
  }
  is_answered_ = is_last;
  return flush();
}

void Exchange::set_trailers(const Headers& trailers) { trailers.append_to(trailer_lines_); }

Async<> Exchange::send(Response response) {
  if (is_head_) {
    response.head.headers.set("Content-Length", std::to_string(response.body.size()));
  }
  begin(std::move(response.head), response.body.size());
  co_await send_body(response.body, true);
}

Async<> Exchange::send(ResponseHead head, BodySource& body, std::uint64_t length) {
  set_trailers(head.trailers);
  const bool needs_chunks = trailer_lines_.size() > 0 && !is_http_1_0_;
  begin(std::move(head), needs_chunks ? std::nullopt : std::optional(length));
  while (!is_answered_ && !is_broken_) {
    Piece piece = body.poll();
    if (piece.status == Piece::Status::blocked) {
      piece = co_await body.fetch();
    }
    if (piece.has_failed()) {
      cut();
    } else {
      co_await send_body(piece.bytes, piece.status == Piece::Status::last);
    }
  }
}

void Exchange::cut() {
  // With any other framing, a plain close shows that something is missing, and loses nothing sent.
  if (answer_framing_.kind == Framing::Kind::until_close) {
    channel_.stream().close_abruptly();
  }
  is_broken_ = true;
}

Async<> Exchange::flush() {
  if (is_broken_) {
    co_return;
  }
  // Only once: a long answer must not fall behind the upstream.
  if (!std::exchange(has_flushed_, true)) {
    co_await net::EndOfTurn{};
  }
  if (const net::Io status = channel_.flush(); status != net::Io::ok) {
    const bool is_sent = co_await channel_.finish_flush(status, client_timeout);
    if (!is_sent) {
      cut();
    }
  }
}

Refusal refusal_for(const Piece& failed) {
  if (failed.status == Piece::Status::malformed) {
    return {Code::bad_request, "the body's chunked framing is malformed"};
  }
  if (failed.status == Piece::Status::blocked && net::Loop::current().is_stopping()) {
    return refuse_while_stopping();
  }
  return {Code::bad_request, failed.status == Piece::Status::cut
                                 ? "the connection ended inside the body"
                                 : "the body arrives too slowly"};
}

std::string_view http_date() {
  thread_local std::chrono::sys_seconds second;
  thread_local std::string text;
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  if (std::exchange(second, now) != now) {
    text = format_http_date(now);
  }
  return text;
}

}  // namespace picket::http
