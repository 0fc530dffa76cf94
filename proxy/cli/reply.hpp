#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "policy/json/json.hpp"
#include "policy/message/message.hpp"

namespace picket::cli {

/// What a node has answered, or why it has not.
struct Reply {
  unsigned status = 0;  // 0 without an answer
  std::string code;     // of a refusal
  std::string problem;  // for the user; empty on success
  Json json;            // null without one; its numbers, payloads and results are `raw`
  bool should_retry = false;

  bool is_ok() const { return problem.empty(); }
};

inline constexpr const char* not_from_api = "the answer is not from picket's API";

Reply read_reply(const Response& response);

/// Null if there is no such member, or no object: an answer's shape is never trusted.
const Json& member_of(const Json& object, std::string_view member);
/// A member as a person reads it: a string without quotes, and nothing for null or an empty list.
std::string text_of(const Json& object, std::string_view member);

}  // namespace picket::cli
