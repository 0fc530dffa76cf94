#pragma once

#include <string_view>

#include "policy/base/result.hpp"
#include "policy/message/message.hpp"

namespace picket {

// Old servers and hand-written ones break HTTP's grammar in ways that curl and browsers overlook.
// Their answers are mended if the status and the end are certain. Requests never are: the upstream
// could read one otherwise than picket did.

struct MendedHead {
  /// Well-formed, with at most one of Content-Length and `Transfer-Encoding: chunked`.
  ResponseHead head;
  bool is_http_1_0 = false;
  /// What marks the end of the head or body was mended, so no other answer should follow it.
  bool has_mended_framing = false;
};

/// Reads one whole head, with its empty line, that a strict parser has refused. Fails if two
/// readers could take it for different answers.
Result<MendedHead> mend_head(std::string_view text, bool answers_head);

/// The well-formed fields that can be made of these lines. Folded lines are joined, control bytes
/// become spaces, and a line without a usable name is dropped.
Headers mend_fields(std::string_view lines);

}  // namespace picket
