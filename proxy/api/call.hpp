#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "proxy/api/input.hpp"
#include "proxy/http/exchange.hpp"
#include "proxy/ledger/commands/board.hpp"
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

Response json_response(unsigned status, JsonWriter& json);

/// `write(json, value)` as an answer, if there is a value.
template <class T, class Write>
Checked<Response> answer_with(const Checked<T>& value, Write write, unsigned status = 200) {
  if (!value) {
    return value.error();
  }
  JsonWriter json;
  write(json, *value);
  return json_response(status, json);
}

template <class Item, class Write>
Checked<Response> answer_with_page(const Checked<ledger::Page<Item>>& page, Write write) {
  return answer_with(page, [&](JsonWriter& json, const ledger::Page<Item>& found) {
    json.begin_object().key("items").begin_array();
    for (const Item& item : found.items) {
      write(json, item);
    }
    json.end_array().member("next", found.next).end_object();
  });
}

}  // namespace picket::api
