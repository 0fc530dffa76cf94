// The side of `picket once` and `picket mcp` in an attempt that they carry out themselves. These
// calls block, and are safe on any thread.

#pragma once

#include <future>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "proxy/cli/client.hpp"
#include "proxy/worker/claim_socket.hpp"

namespace picket::worker {

/// The node, and the claim under which it is called.
class Runner {
 public:
  /// Takes both from the `picket run` above, and else from the options and the environment. Throws
  /// if there is a run whose claim cannot be learned.
  explicit Runner(const cli::Arguments& arguments);

  bool has_claim() const { return !claim_.task.empty(); }
  /// `fields`, and the task and the token if there is a claim.
  Json under_claim(Json fields) const;

  /// Tries again for `patience` while the node is away or overloaded. One try may take `longest`.
  cli::Reply ask(std::string_view path, const Json& fields, Duration patience,
                 Duration longest = std::chrono::seconds(30)) const;

  /// Asks for a call's admission. If its `action` is "run", it may start now.
  cli::Reply begin(const Json& call) const;
  /// Whether the origin has a route with a step. It may, if the node does not say.
  bool may_have_steps(const std::string& origin) const;
  /// Says that the claim has heard of these writes.
  std::optional<Error> say_heard(const std::vector<std::string>& operations) const;
  /// Says that an answer has not reached its client. Nothing begins until the node knows of that.
  void say_unheard(const std::string& operation) const;

 private:
  cli::Reply send(http::Fetch request, Duration patience) const;
  /// Gives the failure, if any.
  cli::Reply tell_unheard() const;

  RunClaim claim_;
  cli::Client client_;
  mutable std::mutex mutex_;
  mutable std::set<std::string> unheard_;  // that the node has not been told of
};

/// Renews an attempt, from a thread of its own, for as long as this lasts.
class RunningAttempt {
 public:
  /// `admission` is the answer to `begin`.
  RunningAttempt(const Runner& runner, const Json& admission);
  RunningAttempt(const RunningAttempt&) = delete;
  RunningAttempt& operator=(const RunningAttempt&) = delete;
  ~RunningAttempt();

  const std::string& operation() const { return operation_; }

  /// Whether the node has had its last word. If not, this may be called again.
  bool try_report(Json end, Duration patience) const;
  /// Tries for a minute, and warns if that fails.
  void report(const Json& end) const;

 private:
  /// If it `is_watched`, one renewal always waits at the node, which so learns of this process's
  /// death at once.
  void keep_renewing(const std::future<void>& stopped, bool is_watched) const;

  const Runner& runner_;
  std::string operation_;
  std::string ticket_;
  std::promise<void> stop_;
  std::thread renewer_;
};

}  // namespace picket::worker
