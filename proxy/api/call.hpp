#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "proxy/api/input.hpp"
#include "proxy/http/exchange.hpp"
#include "proxy/ledger/queries/board.hpp"
#include "proxy/services/services.hpp"

namespace picket::api {

/// One call whose caller is known and whose body is read.
struct Call {
  Services& services;
  http::Pool& pool;
  http::Exchange& client;
  const Caller& caller;
  Input input;
  OperationId operation = OperationId::none;  // from the path

  ledger::Ledger& ledger() const { return services.ledger; }

  /// As Ledger::ask, unless the input has a problem. All its fields must have been read.
  template <class... Question>
  auto ask(const Question&... question) -> decltype(services.ledger.ask(question...)) {
    if (auto refusal = input.problem()) {
      co_return *refusal;
    }
    co_return co_await ledger().ask(question...);
  }

  /// Reads `wait_ms`.
  ledger::Patience patience();
  /// Reads `limit`.
  std::size_t limit();
  /// Reads `after` and `order`, for a list in the order of ids.
  ledger::Cursor cursor();
  /// Reads `field`, `prefix`, `after` and `limit`, for a list in the order of names.
  ledger::NameFilter names(std::string_view field);
};

/// What a handler gives. It is ignored if the handler has answered the client itself.
using Answer = Async<Checked<Response>>;

enum class Audience : std::uint8_t {
  anyone,
  visitors,  // needs no secret, but is not for other sites' pages
  workers,   // and operators
  operators,
};

struct Endpoint {
  std::string_view method;
  std::string_view path;  // {id} stands for an operation's
  Audience audience;
  Answer (*handle)(Call& call);
};

std::span<const Endpoint> task_endpoints();
std::span<const Endpoint> fence_endpoints();
std::span<const Endpoint> operation_endpoints();
std::span<const Endpoint> recovery_endpoints();
std::span<const Endpoint> node_endpoints();

inline constexpr std::size_t max_note_bytes = 4096;
inline constexpr std::size_t max_label_bytes = 255;  // an owner, or a pool

Response json_response(unsigned status, const Json& json);

/// `view(value)` as an answer, if there is a value.
template <class T>
Checked<Response> answer_with(const Checked<T>& value, const auto& view, unsigned status = 200) {
  if (!value) {
    return value.error();
  }
  return json_response(status, view(*value));
}

}  // namespace picket::api
