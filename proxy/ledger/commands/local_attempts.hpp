#pragma once

#include "policy/state/admission.hpp"
#include "policy/state/local_attempts.hpp"
#include "proxy/ledger/commands/command.hpp"

// The commands of an attempt that another process carries out.
namespace picket::ledger {

struct LocalApplicant {
  Applicant applicant;
  NodeId runner = NodeId::none;
};

struct LocalReport {
  LocalTicket ticket;
  Report report;
};

/// As an Unheard, from a worker that may speak only for its task.
struct LocalUnheard {
  OperationId operation = OperationId::none;
  FenceName task;
  Token token = Token::none;
};

extern const Command<Admission, LocalApplicant> request_local_admission;
extern const Command<Attempt, LocalTicket> renew_local_attempt;
extern const Command<Done, LocalTicket> await_local_attempt;
extern const Command<Done, LocalReport> report_local_attempt;
extern const Command<Done, LocalUnheard> report_local_unheard;

}  // namespace picket::ledger
