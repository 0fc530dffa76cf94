#include "proxy/api/call.hpp"

#include <limits>

#include "proxy/net/budgets.hpp"

namespace picket::api {
namespace {

enum class Order : std::uint8_t { oldest, newest };

constexpr auto spellings(Order /*tag*/) {
  return std::to_array<std::string_view>({"oldest", "newest"});
}

}  // namespace

ledger::Patience Call::patience() {
  return {input.milliseconds("wait_ms", {}, std::chrono::hours(24)).value_or(Duration{}),
          &stream()};
}

std::size_t Call::limit() {
  return static_cast<std::size_t>(input.integer("limit", 1, 1000).value_or(100));
}

ledger::Cursor Call::cursor() {
  return {.after = input.integer("after", 0, std::numeric_limits<std::int64_t>::max()),
          .is_newest_first = input.word<Order>("order") == Order::newest};
}

ledger::NameFilter Call::names(std::string_view field) {
  input.ignore_empty({field});
  return {.caller = caller,
          .name = input.fence(field),
          .prefix = input.text("prefix", FenceName::max_bytes).value_or(""),
          .after = input.text("after", FenceName::max_bytes).value_or(""),
          .limit = limit()};
}

Selection Call::selection() {
  input.ignore_empty({"fence", "state", "status", "origin"});
  Selection selection{.key = input.text("key", Key::max_built_bytes).value_or(""),
                      .key_prefix = input.text("prefix", Key::max_built_bytes).value_or(""),
                      .fence = input.fence("fence"),
                      .state = input.word<State>("state"),
                      .route = input.text("route", max_term_bytes).value_or(""),
                      .scope = input.text("scope", max_term_bytes).value_or(""),
                      .period = input.period()};
  if (const auto status = input.integer("status", 100, 999)) {
    selection.status = static_cast<unsigned>(*status);
  }
  if (const auto origin = input.text("origin", max_term_bytes); origin == "none") {
    selection.origin = *origin;
  } else if (origin) {
    const auto url = OriginUrl::parse(*origin);
    if (!url || !url->capture().empty()) {
      input.fail("origin", "must be a scheme and a host, like https://api.example.com");
    }
    selection.origin = url ? url->text() : *origin;
  }
  return selection;
}

Refusal refuse_for_memory() { return {Code::overloaded, std::string(net::no_memory)}; }

Response json_response(unsigned status, const Json& json) {
  return make_response(status, "application/json", dump(json) + '\n');
}

}  // namespace picket::api
