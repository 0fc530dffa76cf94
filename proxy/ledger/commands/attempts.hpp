#pragma once

#include "policy/state/admission.hpp"
#include "policy/state/outcome.hpp"
#include "proxy/ledger/commands/command.hpp"

// The two commands of each write.
namespace picket::ledger {

extern const Command<Admission, Applicant> request_admission;
extern const Command<Done, Report> report;

}  // namespace picket::ledger
