#include "proxy/ledger/commands/local_attempts.hpp"

#include "policy/state/steps.hpp"
#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/ledger/commands/naming.hpp"

namespace picket::ledger {

const Command<Admission, LocalApplicant> request_local_admission{
    [](Needs& needs, const LocalApplicant& local) {
      request_admission.needs(needs, local.applicant);
    },
    [](const Rows& rows, const Context& context, const LocalApplicant& local) {
      Context of_runner = context;
      of_runner.node = local.runner;
      return request_admission.decide(rows, of_runner, local.applicant);
    },
    Work::starts};

const Command<Attempt, LocalTicket> renew_local_attempt{
    name_operation, [](const Rows& rows, const Context& context, const LocalTicket& ticket) {
      return renew_local(rows.operation(ticket.operation), ticket, context.now);
    }};

const Command<Done, LocalTicket> await_local_attempt{
    name_operation, [](const Rows& rows, const Context& /*context*/, const LocalTicket& ticket) {
      return await_local(rows.operation(ticket.operation), ticket);
    }};

const Command<Done, LocalReport> report_local_attempt{
    name_operation, [](const Rows& rows, const Context& context, const LocalReport& end) {
      return close_local(rows.operation(end.ticket.operation), end.ticket, end.report, context.now);
    }};

const Command<Done, LocalUnheard> report_local_unheard{
    name_operation, [](const Rows& rows, const Context& /*context*/, const LocalUnheard& unheard) {
      const Operation* const operation = rows.operation(unheard.operation);
      const bool is_own = operation != nullptr && operation->is_behind(unheard.task);
      return Ruling<Done>{Done{}, is_own ? note_unheard(*operation, unheard.token) : Changes{}};
    }};

}  // namespace picket::ledger
