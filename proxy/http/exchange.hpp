#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "policy/message/message.hpp"
#include "policy/refusal.hpp"
#include "proxy/http/body.hpp"

namespace picket::http {

class Logins;

/// How long a client may neither send nor take a byte in the middle of a message.
inline constexpr net::Timeout client_timeout{
    .span = std::chrono::seconds(60), .grace = std::chrono::seconds(10), .is_serving = true};

/// One request on a client's connection, and its answer. Once the client has gone, sending does
/// nothing, so a handler can carry on without it.
class Exchange {
 public:
  Exchange(Channel& channel, const std::string& peer, std::shared_ptr<Logins>& logins,
           RequestHead&& request, Framing framing);

  /// A handler may move from it.
  RequestHead& request() { return request_; }
  const std::string& peer() const { return peer_; }
  Channel& channel() { return channel_; }
  net::Instant began_at() const { return began_at_; }

  /// The logins of the client's connection, with which to send `outgoing`. Null before the first.
  const std::shared_ptr<Logins>& logins_for(const RequestHead& outgoing);

  /// The body, for a handler that polls it, and that sees to `invite_body`.
  BodyReader& body() { return body_; }

  /// Whether the client holds its body back until it is told to go on.
  bool awaits_invitation() const { return awaits_invitation_; }
  Async<> invite_body();

  /// The next part of the body, valid until the next call; empty at the end.
  Async<Checked<std::string_view>> read_body();

  /// Sends a 1xx answer, to a client that knows of them.
  Async<> send_interim(const ResponseHead& head);

  /// Starts the answer; its head leaves with the first part of the body. `head` has no hop-by-hop
  /// headers. Its Content-Length counts only where no body follows, as in an answer to HEAD.
  void begin(ResponseHead head, std::optional<std::uint64_t> length);
  Async<> send_body(std::string_view bytes, bool is_last);
  /// They follow the last part of the body, if that is sent in chunks.
  void set_trailers(const Headers& trailers);

  /// Sends a whole answer.
  Async<> send(Response response);
  Async<> send(ResponseHead head, BodySource& body, std::uint64_t length);

  /// Before an answer: has the connection closed after it.
  void make_last() { keeps_alive_ = false; }

  /// Breaks off an answer that has begun, in a way that the client cannot take for its end.
  void cut();

  /// The answer's status, or 0 if none has begun.
  unsigned status() const { return status_; }
  bool is_broken() const { return is_broken_; }

  /// Whether the connection can carry another request once the rest of the body is read.
  bool can_continue() const { return keeps_alive_ && is_answered_ && !is_broken_; }

 private:
  Async<> flush();
  bool can_skip_rest_of_body() const;

  Channel& channel_;
  const std::string& peer_;
  std::shared_ptr<Logins>& logins_;
  RequestHead request_;
  BodyReader body_;
  net::Instant began_at_ = net::Clock::now();
  Framing answer_framing_;
  Bytes trailer_lines_;
  unsigned status_ = 0;
  bool is_head_;
  bool is_http_1_0_;
  bool keeps_alive_;
  bool awaits_invitation_;
  bool has_flushed_ = false;
  bool is_answered_ = false;
  bool is_broken_ = false;
};

/// The refusal for a request body that has failed.
Refusal refusal_for(const Piece& failed);

/// The present time, for a Date header.
std::string_view http_date();

}  // namespace picket::http
