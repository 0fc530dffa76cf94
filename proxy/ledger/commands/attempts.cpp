#include "proxy/ledger/commands/attempts.hpp"

namespace picket::ledger {

void want_rows(Wanted& wanted, const Applicant& applicant) {
  for (const Guard& guard : applicant.intent.guards) {
    wanted.fences.push_back(guard.fence);
  }
  if (applicant.intent.key) {
    wanted.keys.push_back(applicant.intent.key_hash);
  }
}

Decision<Admission> admit(Transaction& transaction, const Applicant& applicant) {
  const Intent& intent = applicant.intent;
  std::vector<FenceView> fences;
  fences.reserve(intent.guards.size());
  for (const Guard& guard : intent.guards) {
    fences.push_back(transaction.fence(guard.fence));
  }
  const Operation* const earlier =
      intent.key ? transaction.latest_with_key(intent.key_hash) : nullptr;
  Decision<Admission> decision =
      transaction.apply(picket::admit(applicant, earlier, fences, transaction.context()));
  if (auto* const admission = std::get_if<Admission>(&decision);
      admission != nullptr && admission->kind == Admission::Kind::replay) {
    admission->response = transaction.response(admission->ticket.operation);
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
