#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "policy/routing/answer.hpp"
#include "proxy/http/spool.hpp"

namespace picket::gateway {

/// Shows a stream of events to the rules. A long line waits in a spool until its end has come, so
/// that it is in memory only while it is parsed, and not for as long as the upstream takes.
class EventFeed {
 public:
  EventFeed(Answer& answer, http::SpoolSpace& space) : answer_(answer), line_(space) {}

  /// After a failure the rules have missed a part of the stream.
  Async<std::optional<Error>> append(std::string_view piece, const net::IsWanted& is_wanted);

  /// Of the event that has begun.
  std::uint64_t pending_bytes() const { return answer_.unparsed_bytes() + line_.size(); }

 private:
  Answer& answer_;
  http::Spool line_;
};

}  // namespace picket::gateway
