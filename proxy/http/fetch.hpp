#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "policy/message/coding.hpp"
#include "policy/message/message.hpp"
#include "proxy/http/pool.hpp"

namespace picket::http {

/// A request of picket's own, with a small body or none.
struct Fetch {
  Endpoint endpoint;
  RequestHead head;
  std::optional<std::string> body;
  net::Timeout timeout{};  // for the whole of it, unless there is a sink
  std::uint64_t max_answer = 0;
  bool is_one_of_many = false;  // so that a large answer comes out of the budget of memory

  /// If set, takes the body of a 200 piece by piece, in place of the returned response.
  Sink sink;
};

struct FetchError {
  std::string message;
  bool is_unintelligible = false;  // the server hung up or spoke no HTTP, as one with TLS would
};

/// Sends the request once, and returns the whole answer.
Async<Result<Response, FetchError>> fetch(Pool& pool, const Fetch& request);

}  // namespace picket::http
