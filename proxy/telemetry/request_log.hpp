#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "policy/base/text.hpp"
#include "policy/refusal.hpp"
#include "policy/state/operation.hpp"

namespace picket::telemetry {

enum class Outcome : std::uint8_t {
  passed,     // sent on, but not as an operation
  forwarded,  // an attempt was made
  replayed,
  refused,  // picket answered, and sent nothing
};

constexpr auto spellings(Outcome /*tag*/) {
  return std::to_array<std::string_view>({"passed", "forwarded", "replayed", "refused"});
}

using Microseconds = std::chrono::microseconds;

/// How a request was served.
struct Served {
  Outcome outcome = Outcome::refused;
  OperationId operation = OperationId::none;
  std::optional<State> state;      // of the attempt
  std::optional<Refusal> refusal;  // picket's own answer
  Microseconds upstream{};
};

/// What became of one request to the proxy. It has no place for a header or a query, where
/// credentials are, and it does not own its texts.
struct RequestLog : Served {
  std::string_view client;
  std::string_view method;
  std::string_view origin;
  std::string_view path;
  std::string_view route;
  std::string_view secret;  // its name
  std::string_view trace_id;
  std::string_view fence;
  std::string_view key;
  Token token = Token::none;
  std::string_view would;  // on an observed route: "forward", "replay", "wait" or a refusal's code
  unsigned status = 0;
  Microseconds total{};
};

/// The trace id in a W3C traceparent header; empty if that is malformed.
inline std::string_view trace_id_of(std::string_view traceparent) {
  const auto [version, rest] = cut(traceparent, '-');
  const std::string_view id = cut(rest, '-').first;
  const bool is_valid = version.size() == 2 && id.size() == 32 &&
                        id.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return is_valid ? id : std::string_view();
}

}  // namespace picket::telemetry
