#pragma once

#include <optional>
#include <vector>

#include "proxy/gateway/receive.hpp"

namespace picket::gateway {

/// Carries an attempt's answer to its client. Each of the two has a coroutine of its own, and what
/// a slow client has not taken waits in a spool, so that a paused worker holds no key and no fence.
///
/// The end of an answer is held back until `finish`: the client never has all of a result that is
/// not durable. After `finish` or `refuse`, further calls from the attempt do nothing.
class Relay {
 public:
  Relay(const Request& request, OperationId operation, http::SpoolSpace& space)
      : request_(request), operation_(operation), backlog_(space) {}

  /// The client's side. Returns when it has had its answer or has gone, or with a refusal that is
  /// left to the caller to send.
  Async<std::optional<Refusal>> serve(http::Exchange& client);

  // The attempt's side.
  void interim(ResponseHead head);
  void begin(const ResponseHead& head, std::optional<std::uint64_t> length, bool is_body_at_hand);
  Async<> pass(std::string_view bytes, bool is_last);
  void set_trailers(const Headers& trailers) { trailers_ = trailers; }
  void finish();
  /// Whether the client has gone, or has had a refusal.
  bool is_ended() const { return is_ended_; }
  void refuse(Refusal refusal);

 private:
  bool has_room() const;
  Async<> await_room(Duration patience);
  std::uint64_t unsent_backlog() const { return backlog_.size() - backlog_sent_; }
  Async<bool> add_to_backlog(std::string_view bytes);
  void clear_backlog();
  Async<std::optional<Error>> take_next(std::string& piece);
  void send_head(http::Exchange& client);

  const Request& request_;
  OperationId operation_;
  Latch has_changed_;
  std::optional<net::Waker> room_;
  net::Clock::duration waited_{};  // by the attempt, for the client

  std::vector<ResponseHead> interims_;
  std::optional<ResponseHead> head_;  // until it is sent
  std::optional<std::uint64_t> length_;
  bool is_held_whole_ = false;
  bool is_streaming_ = false;
  // The body's parts, in their order.
  std::string next_;
  net::Share buffers_;  // without it, a piece is passed on before the next is taken
  http::Spool backlog_;
  std::uint64_t backlog_sent_ = 0;
  bool is_backlog_growing_ = false;  // on another thread, so it cannot be cleared
  bool is_served_ = false;
  std::string held_;
  Headers trailers_;

  bool is_ended_ = false;
  std::optional<Refusal> refusal_;
};

}  // namespace picket::gateway
