#pragma once

#include "policy/routing/answer.hpp"
#include "policy/state/outcome.hpp"
#include "proxy/gateway/event_feed.hpp"
#include "proxy/gateway/outgoing.hpp"
#include "proxy/gateway/recording.hpp"
#include "proxy/gateway/relay.hpp"

namespace picket::gateway {

/// Tells the client why its write has no clear end yet. The attempt goes on.
using TellUnknown = std::function<void(const std::string& cause)>;

/// An attempt's call of the upstream. Its answer goes to the relay and the recording as it arrives.
class Sending {
 public:
  Sending(Services& services, Ticket ticket, const Request& request, Relay& relay,
          Recording& recording, const TellUnknown& tell_unknown)
      : ledger_(services.ledger),
        spool_space_(services.spool_space),
        ticket_(ticket),
        request_(request),
        relay_(relay),
        recording_(recording),
        tell_unknown_(tell_unknown) {}

  /// Gives how the attempt ended. After the route's `timeout` it tells the client, and lingers.
  Async<Report> run(http::Pool& pool, const Outgoing& outgoing, http::BodySource& body);

  /// The answer's head, if all of the answer has come.
  ResponseHead* whole_answer() { return whole_answer_ ? &*whole_answer_ : nullptr; }

 private:
  Async<std::optional<http::Lost>> read_answer(http::Call& call, net::Timeout timeout);
  void begin_answer(ResponseHead head, const http::Call& call);
  Async<std::optional<http::Lost>> read_body(http::Call& call, net::Timeout timeout);

  Async<bool> has_waited_in_vain();
  net::IsWanted however_long() const;
  Async<Report> judge_large(bool is_whole);

  ledger::Ledger& ledger_;
  http::SpoolSpace& spool_space_;
  Ticket ticket_;
  const Request& request_;
  Relay& relay_;
  Recording& recording_;
  const TellUnknown& tell_unknown_;
  std::optional<Answer> answer_;
  std::unique_ptr<EventFeed> events_;  // if the answer is a stream that will hold its result
  net::Instant next_check_ = net::Clock::now() + request_.route().timeout / 2;
  std::optional<net::Instant> unwanted_since_;
  std::uint64_t received_ = 0;
  std::uint64_t shown_ = 0;  // to `answer_`: the rest of a large body waits in the recording
  std::optional<ResponseHead> whole_answer_;
  bool is_unjudged_ = false;  // as it could not be kept
};

}  // namespace picket::gateway
