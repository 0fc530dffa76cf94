#pragma once

#include <string>

#include "proxy/cli/client.hpp"

namespace picket::worker {

using cli::Client;
using cli::Reply;

/// A claim as its worker sees it. The lease is counted from when a request left, so it ends here no
/// later than it does in the ledger.
class HeldLease {
 public:
  HeldLease(const Client& client, const Json& claim, Duration ttl, net::Instant asked_at);

  const std::string& task() const { return task_; }
  const std::string& token() const { return token_; }
  bool is_renewal_due() const { return net::Clock::now() >= ends_at_ - ttl_ * 2 / 3; }
  /// Whether the node has said that this claim has completed its task, as a command may do itself.
  bool is_completed() const { return is_completed_; }
  /// When work must be told to stop, and when it must have stopped, unless a renewal comes first.
  net::Instant stop_at() const { return ends_at_ - grace() - grace() / 4; }
  net::Instant kill_at() const { return ends_at_ - grace() / 4; }
  Duration grace() const { return std::min<Duration>(ttl_ / 5, std::chrono::seconds(10)); }

  /// One try, which takes no longer than `patience`.
  Async<Reply> renew(Duration patience);
  /// Both try again while the node cannot say. `result` is JSON; it and `error` may be empty.
  Async<Reply> complete(const std::string& result);
  Async<Reply> release(const std::string& error);
  /// After a success, so that the task's next run is a new one. This and `complete` are refused
  /// with `conflict` while the claim is in doubt about a step's write.
  Async<Reply> release_afresh();

 private:
  Json fields() const;
  Async<Reply> end(http::Fetch request, Duration patience);
  void note_completion(const Reply& reply);

  const Client& client_;
  std::string task_;
  std::string token_;
  Duration ttl_;
  net::Instant ends_at_;
  bool is_completed_ = false;
};

/// Sends a call that is safe to repeat, until it has a firm answer or has failed for `patience`,
/// or the loop is stopping.
Async<Reply> send_patiently(http::Fetch request, Duration patience);

}  // namespace picket::worker
