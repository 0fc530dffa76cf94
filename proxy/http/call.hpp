#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "policy/message/message.hpp"
#include "proxy/http/body.hpp"
#include "proxy/http/pool.hpp"

namespace picket::http {

/// A call that has failed after its request may have been sent. See net::NotSent for the other
/// kind.
struct Lost {
  enum class Kind : std::uint8_t {
    silence,  // the call can be taken up again
    broken,
    refused,  // in the TLS handshake, so the server has read none of it
    source,   // the request's own body failed
  };

  Kind kind;
  std::string cause;
};

/// One request to a server, and its answer.
///
/// The request's body is sent on while the answer is awaited and read, so a server may answer
/// early, or echo as it reads. An early error stops the sending.
class Call {
 public:
  /// `pool`, `endpoint` and `body` must outlive the call. `head` has no framing headers.
  Call(Pool& pool, const Endpoint& endpoint, Connection connection, const RequestHead& head,
       Framing framing, BodySource& body);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// Gives the connection back if both messages are whole: to the pool, unless it has carried a
  /// login.
  ~Call();

  /// From now on, each wait ends with Lost::Kind::source once the peer of `client` has left.
  void leave_with(net::Stream& client) { client_ = &client; }

  /// The next head, interim or final. The timeout is for silence in both directions.
  Async<Result<ResponseHead, Lost>> read_head(net::Timeout timeout);

  /// After the final head: how its body is framed.
  const Framing& framing() const { return known(answer_).framing(); }

  /// The next piece of the body, `more` or `last`. It lasts until the next call.
  Async<Result<Piece, Lost>> read_body(net::Timeout timeout);

  /// After the last piece: the trailers that may be passed on.
  Headers trailers() const;

  /// Whether some of the body is at hand, so that `read_body` is unlikely to wait.
  bool has_input() const { return known(answer_).is_done() || !channel_->input().empty(); }

  /// Whether a reused connection failed before any answer, as one does that the server had closed.
  bool was_stale() const { return is_reused_ && !has_heard_; }

  /// The piece of the request's body that failed, after Lost::Kind::source.
  const Piece& failed_piece() const { return last_piece_; }

  /// After a 101, the connection no longer speaks HTTP.
  Channel& channel() { return *channel_; }

 private:
  enum class Sending : std::uint8_t { under_way, done, stopped };

  void send_more();
  Result<ResponseHead, Lost> take_head();
  Async<std::optional<Lost>> await_progress(net::Timeout timeout,
                                            std::optional<net::Deadline>& deadline);
  Async<> finish_sending();
  Lost broken(std::string_view when) const;
  Lost malformed(std::string_view why) const;

  Pool& pool_;
  const Endpoint& endpoint_;
  std::unique_ptr<Channel> channel_;
  BodySource& source_;
  net::Stream* client_ = nullptr;
  Piece last_piece_{Piece::Status::blocked};
  Holder holder_;
  HeadScanner scanner_{Sender::server};
  std::string connection_options_;  // of a chunked answer, as they may name trailers
  std::optional<BodyReader> answer_;
  std::uint64_t traffic_seen_ = 0;
  Sending sending_ = Sending::under_way;
  bool is_chunked_;
  bool is_head_;
  bool is_reused_;
  bool awaits_invitation_;
  bool has_heard_ = false;
  bool is_persistent_ = false;
};

}  // namespace picket::http
