#pragma once

#include "policy/routing/answer.hpp"

namespace picket::mcp {

// Reading and writing JSON-RPC answers.

inline std::optional<ExactJson> find(const ExactJson& json,
                                     std::initializer_list<std::string> steps) {
  return json.at({.steps = steps});
}

/// Whether it answers a call. A stream also carries the server's own notices and requests.
bool is_answer(const ExactJson& message);

bool is_stream(const ResponseHead& head);

std::optional<Outcome> judge(const RpcCall& call, const Answer& answer);

/// Only the answer is replayed: a stream's other events and their ids belong to the first session.
std::optional<Response> recast(const Request& retry, const Response& recorded);

Response as_error(const RpcCall& call, const Refusal& refusal);

}  // namespace picket::mcp
