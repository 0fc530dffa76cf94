// The calls that settle unknown outcomes and guard against a lost ledger.

#include <deque>

#include "proxy/api/call.hpp"
#include "proxy/ledger/commands/operations.hpp"
#include "proxy/ledger/engine/backup.hpp"
#include "proxy/net/offload.hpp"
#include "proxy/services/arming.hpp"
#include "proxy/services/prober.hpp"

namespace picket::api {
namespace {

constexpr std::size_t probes_at_once = 8;

struct Tally {
  struct Unprobed {
    std::int64_t count = 0;
    OperationId example = OperationId::none;
  };

  std::int64_t probed = 0;
  std::array<std::int64_t, spellings(State{}).size()> states{};
  std::map<std::string, Unprobed> unprobed;  // by the reason; there are a few for each route
  std::optional<Refusal> refusal;

  std::int64_t& operator[](State state) { return states[static_cast<std::size_t>(state)]; }

  void pass_over(OperationId id, const std::string& reason) {
    Unprobed& those = unprobed[reason];
    those = {those.count + 1, std::max(those.example, id)};
  }

  Json counts() {
    std::int64_t total = 0;
    Json reasons = Json::array();
    for (const auto& [reason, those] : unprobed) {
      total += those.count;
      reasons.push_back(
          {{"count", those.count}, {"example", to_string(those.example)}, {"reason", reason}});
    }
    return {{"probed", probed},
            {"applied", (*this)[State::completed]},
            {"not_applied", (*this)[State::not_applied]},
            {"unknown", (*this)[State::unknown] + (*this)[State::in_flight]},
            {"unprobed", total},
            {"reasons", std::move(reasons)}};
  }
};

bool is_worth_going_on(const Call& call) {
  return !call.stream().has_peer_left() && !net::Loop::current().is_stopping();
}

/// Several of these share one list.
Async<> probe_each(Call& call, std::vector<Operation>& operations, Tally& tally) {
  Prober prober(call.services, call.pool);
  while (!operations.empty() && is_worth_going_on(call)) {
    const auto settings = call.services.settings.get();
    const OperationId id = operations.back().id;
    const std::string obstacle = why_unprobed(operations.back(), settings->routes);
    operations.pop_back();
    const auto state = co_await prober.probe(id);
    if (!state) {
      tally.refusal = state.error();
      co_return;
    }
    if (const std::optional<State>& probed = *state) {
      if (obstacle == route_is_gone) {
        tally.pass_over(id, obstacle);
      } else {
        ++tally.probed;
      }
      ++tally[*probed];
      continue;
    }
    // It has no probe, or it has been settled since it was listed, as by a probe in the background.
    const ledger::OperationName name{call.caller, id};
    const auto card = co_await call.ledger().ask(ledger::show_operation, name);
    if (card) {
      ++tally[card->operation.state()];
      if (card->operation.state() == State::unknown) {
        const std::string reason = why_unprobed(card->operation, settings->routes);
        tally.pass_over(id, reason.empty() ? "it has changed meanwhile; ask again" : reason);
      }
    } else if (card.error().code != Code::not_found) {
      tally.refusal = card.error();
      co_return;
    }
  }
}

Answer reconcile(Call& call) {
  Tally tally{.refusal = call.input.problem()};
  if (!tally.refusal) {
    tally.refusal = co_await arm_late_probes(call.services, &call.stream());
  }
  ledger::OperationFilter filter{
      .caller = call.caller, .selection = {.state = State::unknown}, .limit = 256};
  for (bool has_more = true; has_more && !tally.refusal;) {
    auto page = co_await call.ledger().ask(ledger::list_operations, filter);
    if (!page) {
      co_return page.error();
    }
    std::deque<Async<>> probing;
    while (probing.size() < probes_at_once) {
      probing.push_back(probe_each(call, page->items, tally));
    }
    for (Async<>& each : probing) {
      co_await each;
    }
    if (!is_worth_going_on(call)) {
      co_return refuse_while_stopping();
    }
    has_more = page->next.has_value();
    filter.cursor.after = parse_decimal(page->next.value_or(""));
  }
  if (tally.refusal) {
    co_return *tally.refusal;
  }
  co_return json_response(200, tally.counts());
}

Answer findings(Call& call) {
  return call.show(ledger::list_findings, {call.caller, call.cursor(), call.limit()});
}

class BackupSource final : public http::BodySource {
 public:
  explicit BackupSource(ledger::Copy& copy) : copy_(copy) {}

  http::Piece poll() override { return {http::Piece::Status::blocked}; }

  Async<http::Piece> fetch() override {
    using Status = http::Piece::Status;
    std::optional<ledger::Copy::Piece> piece;
    const auto work = [&] { piece = copy_.read(); };
    co_await net::on_disk(work);
    if (!piece) {
      co_return http::Piece{Status::cut};
    }
    co_return http::Piece{piece->is_last ? Status::last : Status::more, piece->bytes};
  }

 private:
  ledger::Copy& copy_;
};

Answer send_copy(Call& call, const std::shared_ptr<ledger::Copy>& copy) {
  for (Checked<bool> is_whole = false; !*is_whole;) {
    is_whole = co_await call.ledger().ask(ledger::continue_copy, copy);
    if (!is_whole || !is_worth_going_on(call)) {
      co_return is_whole ? refuse_while_stopping() : is_whole.error();
    }
  }
  BackupSource source(*copy);
  Response response = make_response(200, "application/vnd.sqlite3", "");
  response.head.headers.add("Cache-Control", "no-store");
  co_await call.client.send(response.head, source, copy->size());
  co_return response;
}

Answer backup(Call& call) {
  if (auto refusal = call.input.problem()) {
    co_return *refusal;
  }
  if (!call.caller.prefix.empty()) {
    co_return Refusal(Code::forbidden, "a backup holds all fences, and this secret has a prefix");
  }
  auto copy = co_await call.ledger().ask(ledger::start_copy, call.services.spool_space.folder);
  if (!copy) {
    co_return copy.error();
  }
  auto answer = co_await send_copy(call, *copy);
  const auto free_its_file = [&] { copy->reset(); };
  co_await net::on_disk(free_its_file);
  co_return answer;
}

}  // namespace

std::vector<Endpoint> recovery_endpoints() {
  return {
      {"POST", "/v1/reconcile", Audience::operators, reconcile},
      {"GET", "/v1/findings", Audience::operators, findings, Weight::page},
      {"GET", "/v1/backup", Audience::operators, backup},
  };
}

}  // namespace picket::api
