#pragma once

#include <string>

#include "proxy/cli/client.hpp"

namespace picket::cli {

/// A claim as its worker sees it. The lease is counted from when a request left, so it ends here no
/// later than it does in the ledger.
class HeldLease {
 public:
  HeldLease(const Client& client, const Json& claim, Duration ttl, net::Instant asked_at);

  const std::string& task() const { return task_; }
  const std::string& token() const { return token_; }
  bool is_renewal_due() const { return net::Clock::now() >= ends_at_ - ttl_ * 2 / 3; }
  /// When work must be told to stop, and when it must have stopped, unless a renewal comes first.
  net::Instant stop_at() const { return ends_at_ - grace() - grace() / 4; }
  net::Instant kill_at() const { return ends_at_ - grace() / 4; }
  Duration grace() const { return std::min<Duration>(ttl_ / 5, std::chrono::seconds(10)); }

  /// One try, which takes no longer than `patience`.
  Async<Reply> renew(Duration patience);
  /// Completes or releases the task, and tries again while the node cannot say.
  Async<Reply> end(bool completes, std::string error);

 private:
  Json fields() const;

  const Client& client_;
  std::string task_;
  std::string token_;
  Duration ttl_;
  net::Instant ends_at_;
};

/// Sends a call that is safe to repeat, until it has a firm answer or has failed for `patience`.
Async<Reply> send_patiently(http::Fetch request, Duration patience);

}  // namespace picket::cli
