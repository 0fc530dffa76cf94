#pragma once

#include <string_view>
#include <vector>

#include "proxy/api/input.hpp"
#include "proxy/api/views.hpp"
#include "proxy/http/exchange.hpp"
#include "proxy/services/services.hpp"

namespace picket::api {

/// What a handler gives. It is ignored if the handler has answered the client itself.
using Answer = Async<Checked<Response>>;

Response json_response(unsigned status, const Json& json);

/// `view(value)` as an answer, if there is a value.
template <class T>
Checked<Response> answer_with(const Checked<T>& value, const auto& view, unsigned status = 200) {
  if (!value) {
    return value.error();
  }
  return json_response(status, view(*value));
}

/// The memory that a call holds until its answer is on its way.
struct Room {
  net::Share work;
  net::Share card;  // for a task's long texts
};

Refusal refuse_for_memory();

/// One call whose caller is known and whose body is read.
struct Call {
  Services& services;
  http::Pool& pool;
  http::Exchange& client;
  const Caller& caller;
  Input input;
  OperationId operation = OperationId::none;  // from the path
  Room& room;

  ledger::Ledger& ledger() const { return services.ledger; }
  net::Stream& stream() const { return client.channel().stream(); }

  /// As Ledger::ask, unless the input has a problem. All its fields must have been read.
  template <class... Question>
  auto ask(const Question&... question) -> decltype(services.ledger.ask(question...)) {
    if (auto refusal = input.problem()) {
      co_return *refusal;
    }
    co_return co_await ledger().ask(question...);
  }

  /// Asks, and answers with the caller's view of the result.
  template <class Kind>
  Answer show(Kind kind, typename Kind::Request request) {
    const auto result = co_await ask(kind, request);
    co_return answer_with(result, View{caller});
  }

  /// Reads `wait_ms`.
  ledger::Patience patience();
  /// Reads `limit`.
  std::size_t limit();
  /// Reads `after` and `order`, for a list in the order of ids.
  ledger::Cursor cursor();
  /// Reads `field`, `prefix`, `after` and `limit`, for a list in the order of names.
  ledger::NameFilter names(std::string_view field);
  /// Reads the filters on operations.
  Selection selection();
};

enum class Audience : std::uint8_t {
  anyone,
  visitors,  // needs no secret, but is not for other sites' pages
  workers,   // and operators
  operators,
};

/// The most that the ledger may answer a call with. Memory for it is taken before it is asked.
enum class Weight : std::uint8_t {
  little,  // which a task is too, as its long texts are read afterwards
  page,    // a list, or a recorded response
};

struct Endpoint {
  std::string_view method;
  std::string_view path;  // {id} stands for an operation's
  Audience audience;
  Answer (*handle)(Call& call);
  Weight weight = Weight::little;
  std::uint64_t max_body = 1 * mib;
};

/// Reads the texts that were too long for the ledger's thread, once there is memory for them.
Async<Checked<ledger::TaskCard>> with_texts(Call& call, Checked<ledger::TaskCard> card,
                                            net::Budget::Turn turn = net::Budget::Turn::usual);

/// Frees their room. What it leaves behind is never served, and expires.
Async<> drop_forgotten_reads(Call& call, const Checked<ledger::TaskCard>& card);

std::vector<Endpoint> claim_endpoints();
std::vector<Endpoint> task_endpoints();
std::vector<Endpoint> fence_endpoints();
std::vector<Endpoint> operation_endpoints();
std::vector<Endpoint> bulk_endpoints();
std::vector<Endpoint> attempt_endpoints();
std::vector<Endpoint> recovery_endpoints();
std::vector<Endpoint> overview_endpoints();
std::vector<Endpoint> node_endpoints();

inline constexpr std::size_t max_term_bytes = 32 * kib;  // a route, an origin or a scope
inline constexpr std::size_t max_label_bytes = 255;      // an owner, or a pool
inline constexpr Duration max_delay = std::chrono::days(3650);

}  // namespace picket::api
