// What a simulated node hands to its engine.
#pragma once

#include "proxy/ledger/commands/operations.hpp"
#include "proxy/ledger/engine/question.hpp"
#include "tests/simulation/oracle.hpp"
#include "tests/simulation/planted.hpp"
#include "tests/support/writes.hpp"

namespace picket::simulation {

inline const Caller anyone;

/// A command that notes what it waits for, and runs with the planted fault.
template <class Kind>
class Watched final : public ledger::Asked<Kind> {
 public:
  Watched(World& world, Kind kind, const typename Kind::Request& request, Duration span)
      : ledger::Asked<Kind>(kind, request, span), world_(world) {}

  std::optional<Wait> run(ledger::Transaction& transaction) override {
    const bool is_blind = world_.plant == Plant::no_token_check ||
                          (world_.plant == Plant::no_recheck && this->deadline);
    skipped() = {.token_check = is_blind && std::is_same_v<typename Kind::Answer, Admission>,
                 .drain = world_.plant == Plant::no_drain};
    std::optional<Wait> wait = ledger::Asked<Kind>::run(transaction);
    if (!wait && transaction.context.now >= settles_at_) {
      world_.reach(Rare::settle);
    }
    settles_at_ = never;
    if (wait && wait->otherwise.code == Code::fence_draining) {
      world_.reach(Rare::drain);
      settles_at_ = wait->until;
    } else if (wait && wait->otherwise.code == Code::in_flight) {
      world_.reach(Rare::twin);
    }
    return wait;
  }

 private:
  World& world_;
  Time settles_at_ = never;
};

inline std::shared_ptr<const Response> response_to(const std::string& name) {
  return std::make_shared<const Response>(make_response(201, "text/plain", name));
}

/// A write's path is its name, which is how an operator finds it at the upstream.
struct Petition : test::Application {
  Petition(const Call& call, const Route& its_route)
      : Application({.key = call.has_key ? call.name : "",
                     .fence = call.fence,
                     .token = call.token,
                     .body = call.name,
                     .needs_claim = call.fence != outside_fence,
                     .is_read = call.kind == Call::Kind::read},
                    its_route),
        path(call.name) {
    applicant.path = path;
  }

  std::string path;
};

struct Inquiry {
  World& world;
  Oracle& oracle;
};

/// The operator looks and resolves in one step, so that what it has seen is still true. It sees the
/// upstream and the network, but not what a paused node has yet to send.
inline Decision<Done> resolve_truthfully(ledger::Transaction& transaction, const Inquiry& inquiry) {
  std::vector<OperationId> open;
  transaction.reader()
      .sql(ledger::Sees::all)
      .query(
          "SELECT id FROM operations WHERE state <> 'completed' AND state = 'unknown'"
          " UNION SELECT operation FROM holds",
          {}, [&](const ledger::Row& row) { open.push_back(OperationId{row.integer(0)}); });
  for (const Operation* const operation : transaction.load(open)) {
    const std::string name = operation->path;
    if (operation->state() != State::in_flight && !inquiry.oracle.may_yet_land(name)) {
      const bool is_applied = inquiry.oracle.is_applied(name);
      inquiry.world.note("operator resolves {} as {}", name,
                         is_applied ? "applied" : "not applied");
      transaction.run(ledger::resolve, {anyone, operation->id, is_applied, "seen",
                                        is_applied ? response_to(name) : nullptr});
    }
  }
  return Done{};
}

}  // namespace picket::simulation
