#include "proxy/ledger/commands/reruns.hpp"

#include "policy/state/fencing.hpp"
#include "policy/state/steps.hpp"
#include "proxy/ledger/commands/naming.hpp"

namespace picket::ledger {
namespace {

Ruling<Done> rule_on_hearsay(const Hearsay& hearsay, const FenceView& view, Lookup& lookup,
                             Time now) {
  Changes changes;
  // As for the write that says it, the token is enough, whatever secret the claim was made under.
  const Holder& holder = hearsay.holder;
  if (!holder.caller.check(view.name) && !check_token(view, holder.token, true, now)) {
    picket::hear(changes.fences.emplace_back(*view.fence), hearsay.writes, lookup, now, changes);
  }
  return {Done{}, std::move(changes)};
}

Ruling<bool> rule_on_forgotten(const FenceName& /*task*/, const FenceView& view, Lookup& lookup,
                               Time /*now*/) {
  return picket::drop_forgotten_reads(view, lookup);
}

const FenceName& task_in(const Hearsay& hearsay) { return hearsay.holder.task; }
const FenceName& task_in(const Holder& holder) { return holder.task; }
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a request outlives its command
const FenceName& task_in(const FenceName& task) { return task; }

/// Makes a command of a rule that looks up one task's operations.
template <class T, class Request, auto Rule>
constexpr Command<T, Request> looking_up{
    [](Needs& needs, const Request& request) {
      if (const auto view = needs.fence(task_in(request), Use::change)) {
        LookupIn lookup(needs);
        Rule(request, *view, lookup, needs.context.now);
      }
    },
    [](const Rows& rows, const Context& context, const Request& request) {
      LookupIn lookup(rows);
      return Rule(request, rows.fence(task_in(request)), lookup, context.now);
    }};

Ruling<Done> decide_unheard(const Rows& rows, const Context& /*context*/, const Unheard& unheard) {
  const Operation* const operation = rows.operation(unheard.operation);
  return {Done{}, operation != nullptr ? note_unheard(*operation, unheard.token) : Changes{}};
}

void recording_needs(Needs& needs, const AnsweredRead& read) {
  needs.fence(*read.intent.fence(), Use::change);
  needs.next(Counter::operation);
}

Ruling<Done> decide_recording(const Rows& rows, const Context& context, const AnsweredRead& read) {
  return {Done{}, picket::record_read(read, rows.fence(*read.intent.fence()), context)};
}

}  // namespace

const Command<Done, Hearsay> hear = looking_up<Done, Hearsay, rule_on_hearsay>;
const Command<Done, Unheard> report_unheard{name_operation, decide_unheard};
const Command<Done, AnsweredRead> record_read{recording_needs, decide_recording, Work::starts};
const Command<bool, Holder> drop_unused_reads = looking_up<bool, Holder, picket::drop_unused_reads>;
const Command<bool, FenceName> drop_forgotten_reads =
    looking_up<bool, FenceName, rule_on_forgotten>;

}  // namespace picket::ledger
