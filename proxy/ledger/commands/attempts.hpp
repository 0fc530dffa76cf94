#pragma once

#include "policy/state/admission.hpp"
#include "policy/state/outcome.hpp"
#include "proxy/ledger/commands/command.hpp"

// The commands of each write.
namespace picket::ledger {

extern const Command<Admission, Applicant> request_admission;
extern const Command<Done, Report> report;
/// Before a client is told `outcome_unknown` of an attempt that has not been reported.
extern const Command<Done, Ticket> report_overdue;

}  // namespace picket::ledger
