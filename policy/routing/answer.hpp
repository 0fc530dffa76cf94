#pragma once

#include "policy/message/event_stream.hpp"
#include "policy/protocols/protocol.hpp"

namespace picket {

/// An attempt's answer, as much of it as the rules will look at.
class Answer {
 public:
  Answer(const Request& request, ResponseHead its_head);

  void append(std::string_view piece);

  /// How many bytes of earlier pieces the next `append` may have to parse.
  std::size_t unparsed_bytes() const { return result_ ? 0 : events_.pending_bytes(); }

  /// How much of the body `judge` will look at, unless that is a stream of events.
  std::size_t wanted_bytes() const { return interest_.is_result == nullptr ? interest_.bytes : 0; }
  /// As much of that as has come.
  std::string_view start() const { return start_; }
  /// Counts bytes beyond those.
  void skip(std::uint64_t bytes) {
    parts_.reset();
    size_ += bytes;
  }

  bool awaits_result() const { return interest_.is_result != nullptr && !result_; }
  const std::string& last_event_id() const { return events_.last_id(); }

  /// The event that ends a stream, whatever may follow it.
  const std::optional<ExactJson>& result() const { return result_; }
  /// Whether that may be among events that could not be read.
  bool may_hide_result() const { return events_.has_skipped() || head.headers.is_coded(); }

  /// They last until the next `append` or `skip`.
  const Parts& parts() const {
    return parts_ ? *parts_ : parts_.emplace(head.headers, Body{size_, start_});
  }

  ResponseHead head;

 private:
  Interest interest_;
  std::uint64_t size_ = 0;
  std::string start_;
  EventStream events_{Body::max_visible};
  std::optional<ExactJson> result_;
  mutable std::optional<Parts> parts_;
};

/// The first of the route's [[route.outcome]] that holds for the answer, or null.
Result<const OutcomeRule*, Gap> rule_for(const Request& request, const Answer& answer);

/// What a whole answer says about the write's effect.
Outcome judge(const Request& request, const Answer& answer);

/// How an attempt has ended that got this answer, or the start of it. It has no ticket or response
/// yet.
Report report_of(const Request& request, const Answer& answer, bool is_whole);

/// The same for a result that has come on a resumed stream, with its response.
Report report_of_resumed(const Request& request, const Answer& answer);

}  // namespace picket
