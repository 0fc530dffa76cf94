#pragma once

#include "policy/routing/answer.hpp"

namespace picket::mcp {

// Reading and writing JSON-RPC messages.

/// Outside the range that JSON-RPC reserves, in which SDKs have meanings of their own.
inline constexpr int refusal_code = -31000;

/// From this revision on, each result has a resultType.
inline constexpr std::string_view first_typed_revision = "2026-07-28";

inline constexpr std::string_view call_in_batch = "a tool call must come by itself, not in a batch";

inline std::optional<ExactJson> find(const ExactJson& json,
                                     std::initializer_list<std::string> steps) {
  return json.at({.steps = steps});
}

bool has_method(const ExactJson& message, std::string_view name);

/// What a client's message is held to.
Checks checks_for(const ExactJson& message);

/// Whether it is a batch with a message that is held to anything.
bool hides_call(const ExactJson& message);

/// Whether it answers a call. A stream also carries the server's own notices and requests.
bool is_answer(const ExactJson& message);

bool is_stream(const ResponseHead& head);

std::optional<Outcome> judge(const Request& request, const Answer& answer);

/// Only the answer is replayed: a stream's other events and their ids belong to the first session.
std::optional<Response> recast(const Request& retry, const Response& recorded);

Response as_error(const RpcCall& call, const Refusal& refusal);

}  // namespace picket::mcp
