#include "proxy/ledger/commands/attempts.hpp"

#include "policy/state/fencing.hpp"
#include "policy/state/observing.hpp"

namespace picket::ledger {
namespace {

FenceView view_of(Transaction& transaction, const Intent& intent, const FenceName& fence) {
  const FenceView real = transaction.fence(fence);
  return intent.is_observed ? as_observed(real, transaction.fence(shadow_of(fence))) : real;
}

Neighbours neighbours_of(Transaction& transaction, const ProbePlan& plan) {
  Neighbours neighbours{.lane = transaction.fence(lane_of(plan)).holds};
  for (const Hold& hold : transaction.fence(watch_of(plan)).holds) {
    neighbours.watchers.push_back(transaction.operation(hold.operation));
  }
  return neighbours;
}

}  // namespace

void want_rows(Wanted& wanted, const Applicant& applicant) {
  const Intent& intent = applicant.intent;
  for (const Guard& guard : intent.guards) {
    wanted.fences.push_back(guard.fence);
    if (intent.is_observed) {
      wanted.fences.push_back(shadow_of(guard.fence));
    }
  }
  if (intent.probe) {
    wanted.fences.insert(wanted.fences.end(), {lane_of(*intent.probe), watch_of(*intent.probe)});
  }
  if (intent.key) {
    wanted.keys.push_back(intent.key_hash);
  }
}

Decision<Admission> admit(Transaction& transaction, const Applicant& applicant) {
  const Intent& intent = applicant.intent;
  std::vector<FenceView> fences;
  fences.reserve(intent.guards.size());
  for (const Guard& guard : intent.guards) {
    fences.push_back(view_of(transaction, intent, guard.fence));
  }
  const Neighbours neighbours =
      intent.probe ? neighbours_of(transaction, *intent.probe) : Neighbours{};
  const Operation* const earlier =
      intent.key ? transaction.latest_with_key(intent.key_hash) : nullptr;
  Decision<Admission> decision = transaction.apply(
      picket::admit(applicant, earlier, fences, transaction.context(), neighbours));

  auto* const admission = std::get_if<Admission>(&decision);
  if (admission != nullptr && admission->kind == Admission::Kind::replay) {
    admission->response = transaction.response(admission->ticket.operation);
  } else if (admission != nullptr && admission->kind == Admission::Kind::attempt) {
    if (auto warning = transaction.duplicates().note(applicant, admission->ticket.operation,
                                                     transaction.now())) {
      transaction.record(std::move(*warning));
    }
  }
  return decision;
}

void want_rows(Wanted& wanted, const Report& report) {
  wanted.operations.push_back(report.ticket.operation);
}

Decision<Done> report(Transaction& transaction, const Report& report) {
  if (const Operation* const operation = transaction.operation(report.ticket.operation)) {
    transaction.apply(close_attempt(*operation, report, transaction.now()));
  }
  return Done{};
}

}  // namespace picket::ledger
