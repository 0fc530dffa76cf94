#pragma once

#include "policy/routing/answer.hpp"
#include "policy/state/outcome.hpp"
#include "proxy/gateway/outgoing.hpp"
#include "proxy/gateway/recording.hpp"
#include "proxy/gateway/relay.hpp"

namespace picket::gateway {

/// Tells the client why its write has no clear end yet. The attempt goes on.
using TellUnknown = std::function<void(const std::string& cause)>;

/// An attempt's call of the upstream. Its answer goes to the relay and the recording as it arrives.
class Sending {
 public:
  Sending(ledger::Ledger& ledger, Ticket ticket, const Request& request, Relay& relay,
          Recording& recording)
      : ledger_(ledger), ticket_(ticket), request_(request), relay_(relay), recording_(recording) {}

  /// Gives how the attempt ended. After the route's `timeout` it tells the client, and lingers.
  Async<Report> run(http::Pool& pool, const Outgoing& outgoing, http::BodySource& body,
                    const TellUnknown& tell_unknown);

  /// The answer's head, if all of the answer has come.
  ResponseHead* whole_answer() { return whole_answer_ ? &*whole_answer_ : nullptr; }

 private:
  Async<std::optional<http::Lost>> read_answer(http::Call& call, net::Timeout timeout);

  Async<bool> has_waited_in_vain();
  Async<Report> judge_large(bool is_whole, const TellUnknown& tell_unknown);

  ledger::Ledger& ledger_;
  Ticket ticket_;
  const Request& request_;
  Relay& relay_;
  Recording& recording_;
  std::optional<Answer> answer_;
  net::Instant next_check_ = net::Clock::now() + request_.route().timeout / 2;
  std::optional<net::Instant> unwanted_since_;
  std::uint64_t received_ = 0;
  std::uint64_t shown_ = 0;  // to `answer_`: the rest of a large body waits in the recording
  std::optional<ResponseHead> whole_answer_;
  bool is_unjudged_ = false;  // as it could not be kept
};

}  // namespace picket::gateway
