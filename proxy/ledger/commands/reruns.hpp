#pragma once

#include "policy/state/reads.hpp"
#include "proxy/ledger/commands/command.hpp"

// Steps and recorded reads, beside admission.
namespace picket::ledger {

/// A claim, and the writes that it says it has heard of.
struct Hearsay {
  Holder holder;
  std::span<const OperationId> writes;
};

/// It changes nothing unless the claim is live.
extern const Command<Done, Hearsay> hear;

/// An answer that was meant for the claim with this token, and has not reached its client.
struct Unheard {
  OperationId operation = OperationId::none;
  Token token = Token::none;
};

extern const Command<Done, Unheard> report_unheard;

extern const Command<Done, AnsweredRead> record_read;

/// Each gives whether it must be asked again.
extern const Command<bool, Holder> drop_unused_reads;
extern const Command<bool, FenceName> drop_forgotten_reads;

}  // namespace picket::ledger
