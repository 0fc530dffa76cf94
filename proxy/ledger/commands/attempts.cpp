#include "proxy/ledger/commands/attempts.hpp"

#include "policy/state/doubt.hpp"
#include "policy/state/fencing.hpp"
#include "policy/state/observing.hpp"
#include "policy/state/reads.hpp"
#include "policy/state/retention.hpp"
#include "policy/state/retries.hpp"
#include "policy/state/steps.hpp"
#include "proxy/ledger/commands/naming.hpp"

namespace picket::ledger {
namespace {

/// `rows` is either Needs or Rows.
const Operation* earlier_in(auto& rows, const Applicant& applicant, Time now) {
  const Intent& intent = applicant.intent;
  const Operation* const own = intent.key ? rows.latest_with_key(intent.key_hash) : nullptr;
  const Operation* const first =
      intent.first_key_hash ? rows.latest_with_key(*intent.first_key_hash) : nullptr;
  LookupIn lookup(rows);
  return under_key(applicant, earlier_of(own, first), lookup, now);
}

/// Names what a step's write or a recorded read is compared with. Gives the operation whose answer
/// the applicant may get.
const Operation* name_peers(Needs& needs, const Applicant& applicant, const Operation* earlier) {
  const Intent& intent = applicant.intent;
  if ((!intent.step && !intent.recorded_read) ||
      (earlier != nullptr && holds_key(*earlier, needs.context.now))) {
    return earlier;
  }
  const auto view = needs.fence(*intent.fence(), Use::change);
  if (!view || view->task() == nullptr) {
    return earlier;
  }
  LookupIn lookup(needs);
  return intent.recorded_read
             ? recorded_answer(*intent.recorded_read, *view->fence, lookup, needs.context.now)
             : match_step(applicant, *view, lookup, needs.context.now).write;
}

Ruling<Admission> decide_admission(const Rows& rows, const Context& context,
                                   const Applicant& applicant) {
  const Intent& intent = applicant.intent;
  std::vector<FenceView> fences;
  fences.reserve(intent.guards.size());
  for (const Guard& guard : intent.guards) {
    const FenceView real = rows.fence(guard.fence);
    fences.push_back(intent.is_observed ? as_observed(real, rows.fence(shadow_of(guard.fence)))
                                        : real);
  }
  Neighbours neighbours;
  if (intent.probe) {
    neighbours.lane = rows.fence(lane_of(*intent.probe)).holds;
    neighbours.watchers = holders_in(rows, watch_of(*intent.probe));
  }
  if (intent.call) {
    neighbours.namesakes = holders_in(rows, name_of_call(*intent.call));
  }
  const Operation* const earlier = earlier_in(rows, applicant, context.now);
  LookupIn lookup(rows);
  Ruling<Admission> ruling = admit(applicant, earlier, fences, context, neighbours, &lookup);
  auto* const admission = std::get_if<Admission>(&ruling.decision);
  if (admission != nullptr && admission->kind == Admission::Kind::replay && !admission->response) {
    LoadedResponse loaded = rows.response(admission->ticket.operation);
    admission->response = std::move(loaded.response);
    admission->far_bytes = loaded.far_bytes;
  } else if (admission != nullptr && admission->kind == Admission::Kind::attempt) {
    ruling.changes.admitted = &applicant;
  }
  return ruling;
}

void admission_needs(Needs& needs, const Applicant& applicant) {
  const Intent& intent = applicant.intent;
  for (const Guard& guard : intent.guards) {
    needs.fence(guard.fence, intent.step || intent.recorded_read ? Use::change : Use::check);
    if (intent.is_observed) {
      needs.fence(shadow_of(guard.fence));
    }
  }
  if (intent.probe) {
    needs.fence(lane_of(*intent.probe), Use::change);
    name_holders(needs, watch_of(*intent.probe));
  }
  if (intent.call) {
    name_holders(needs, name_of_call(*intent.call));
  }
  const Operation* const earlier =
      name_peers(needs, applicant, earlier_in(needs, applicant, needs.context.now));
  if (intent.is_write) {
    needs.next(Counter::operation);
  }
  // A damaged response must refuse only one who would get it.
  if (earlier != nullptr && earlier->has_response && needs.is_met() &&
      !needs.rows.response(earlier->id).is_read()) {
    const Ruling<Admission> trial = decide_admission(needs.rows, needs.context, applicant);
    const auto* const admission = std::get_if<Admission>(&trial.decision);
    if (admission != nullptr && admission->kind == Admission::Kind::replay &&
        !admission->response) {
      needs.response(*earlier);
    }
  }
}

Ruling<Done> decide_report(const Rows& rows, const Context& context, const Report& end) {
  const Operation* const operation = rows.operation(end.ticket.operation);
  return {Done{}, operation != nullptr ? close_attempt(*operation, end, context.now) : Changes{}};
}

Ruling<Done> decide_overdue(const Rows& rows, const Context& /*context*/, const Ticket& ticket) {
  const Operation* const operation = rows.operation(ticket.operation);
  return {Done{}, operation != nullptr ? note_overdue(*operation, ticket) : Changes{}};
}

}  // namespace

const Command<Admission, Applicant> request_admission{admission_needs, decide_admission,
                                                      Work::starts};
const Command<Done, Report> report{name_operation, decide_report};
const Command<Done, Ticket> report_overdue{name_operation, decide_overdue};

}  // namespace picket::ledger
