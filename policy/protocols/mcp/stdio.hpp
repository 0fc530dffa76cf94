// MCP over standard input and output, where each line is one JSON-RPC message.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/json/exact.hpp"

namespace picket::mcp {

inline constexpr std::string_view heard_tool = "picket_heard";

/// A line, as `picket mcp` must treat it.
struct Line {
  enum class Kind : std::uint8_t {
    other,  // it passes
    // From the client:
    refused,  // it may hide a call, and so goes no further
    call,     // the node decides
    heard,    // a call of picket's own tool
    list,     // of the tools
    cancel,
    // From the server:
    answer,
    tools_changed,
  };

  static Line from_client(std::string_view text);
  static Line from_server(std::string_view text);

  Kind kind = Kind::other;
  std::optional<ExactJson> json;  // if it can be read; even an answer may lack it
  /// Spelled in one way: that of a request or its answer, or the one that is cancelled. Or empty.
  std::string id;
  std::string problem;  // why it is refused

  std::string_view tool() const;
  /// Of the protocol, if the request names it.
  std::string_view revision() const;
  /// The operations that a call of picket's own tool names. Nothing unless it names some.
  std::optional<std::vector<std::string>> heard() const;
  /// The tools in an answer to a list, and whether each is marked as only reading.
  std::vector<std::pair<std::string, bool>> tools() const;

  // These give whole messages.

  /// The error for this request, or the errors for this batch. Empty if it awaits no answer.
  std::string error(std::string_view message) const;
  /// The result for this call of a tool.
  std::string result(std::string_view text, bool is_error) const;
  /// This answer to a list, with picket's own tool if it is the last page.
  std::string with_heard_tool() const;
  /// This call, with that `_meta.idempotencyKey`.
  std::string with_key(std::string_view key) const;
};

/// `id` is JSON.
std::string tool_result(std::string_view id, std::string_view revision, std::string_view text,
                        bool is_error);

}  // namespace picket::mcp
