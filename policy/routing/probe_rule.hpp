#pragma once

#include <array>
#include <string>
#include <vector>

#include "policy/base/digest.hpp"
#include "policy/message/message.hpp"
#include "policy/routing/template.hpp"

namespace picket {

enum class AppliedIf : std::uint8_t { exists, match, changed };

constexpr auto spellings(AppliedIf /*tag*/) {
  return std::to_array<std::string_view>({"exists", "match", "changed"});
}

/// A route's [route.probe]. docs/unknown-outcomes.md explains each setting.
struct ProbeRule {
  struct Match {
    JsonPointer pointer;
    Template value;
  };

  Template get;
  Headers headers;  // may hold credentials, so they stay out of the plan
  AppliedIf applied_if = AppliedIf::exists;
  std::vector<Match> match;
  bool reply = false;
  std::optional<JsonPointer> reply_part;  // else the whole answer
  unsigned reply_status = 200;
  bool trust_absence = false;
};

/// A ProbeRule, filled in for one write.
struct ProbePlan {
  struct Match {
    std::string pointer;
    std::string value;
  };

  std::string upstream;  // its URL
  std::string target;
  Digest url_hash;
  AppliedIf applied_if = AppliedIf::exists;
  std::vector<Match> match;  // empty if the request lacks one of the values
};

}  // namespace picket
