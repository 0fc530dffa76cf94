#pragma once

#include "policy/message/event_stream.hpp"
#include "policy/protocols/protocol.hpp"

namespace picket {

/// An attempt's answer, as much of it as the rules will look at.
class Answer {
 public:
  Answer(const Request& request, ResponseHead its_head)
      : head(std::move(its_head)), interest_(request.protocol().interest(head)) {}

  void append(std::string_view piece);

  /// How many bytes of earlier pieces the next `append` may have to parse.
  std::size_t unparsed_bytes() const { return result_ ? 0 : events_.pending_bytes(); }

  /// The event that ends a stream, whatever may follow it.
  const std::optional<ExactJson>& result() const { return result_; }
  /// Whether that may be among events that could not be read.
  bool may_hide_result() const { return events_.has_skipped() || head.headers.is_coded(); }

  Parts parts() const { return Parts(head.headers, {size_, start_}); }

  ResponseHead head;

 private:
  Interest interest_;
  std::uint64_t size_ = 0;
  std::string start_;
  EventStream events_{Body::max_visible};
  std::optional<ExactJson> result_;
};

/// What a whole answer says about the write's effect.
State judge(const Request& request, const Answer& answer);

}  // namespace picket
