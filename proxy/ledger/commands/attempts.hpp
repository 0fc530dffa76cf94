#pragma once

#include "policy/state/admission.hpp"
#include "policy/state/outcome.hpp"
#include "proxy/ledger/command.hpp"

// The two commands of each write. Like all commands they only fetch rows, ask policy/, and store
// what it says.

namespace picket::ledger {

Decision<Admission> admit(Transaction& transaction, const Applicant& applicant);
void want_rows(Wanted& wanted, const Applicant& applicant);

Decision<Done> report(Transaction& transaction, const Report& report);
void want_rows(Wanted& wanted, const Report& report);

}  // namespace picket::ledger
