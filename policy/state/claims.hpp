// A claim's life: granted, renewed, and released or completed.

#pragma once

#include <optional>
#include <string>

#include "policy/access.hpp"
#include "policy/state/labels.hpp"
#include "policy/state/leases.hpp"

namespace picket {

/// Why the caller cannot take the name for a task, if it cannot.
std::optional<Refusal> check_may_be_task(const Caller& caller, const FenceView& view);

struct Claimant {
  const Caller& caller;
  std::optional<FenceName> task;  // else the first in the line of `pool`
  std::string pool;
  std::string owner;
  Duration ttl{};
  std::optional<Key> key;
};

/// Grants the next token once the task is free and drained. An unknown name becomes a task.
Ruling<Done> claim_task(const Claimant& claimant, const FenceView& view, const Context& context);

Refusal refuse_finished(const Fence& task);

/// Under what a claimant's receipt is kept: one owner's keys are apart from another's.
Digest receipt_key(const Claimant& claimant);
/// What ends its wait wherever it stands in a line: that a twin of it has been granted.
std::optional<Topic> topic_of_receipt(const Claimant& claimant);
/// Why a retry does not get the receipt's claim again, if it does not. `view` is of its task.
std::optional<Refusal> check_receipt(const Claimant& claimant, const Receipt& receipt,
                                     const FenceView& view, Time now);

/// A call from one who says that it holds a claim.
struct Holder {
  const Caller& caller;
  FenceName task;
  Token token = Token::none;
};

/// Why it does not hold the live claim, if it does not. `repeats` is the way in which the claim may
/// have ended already.
std::optional<Refusal> check_holder(const Holder& holder, const FenceView& view, Time now,
                                    std::optional<Lease> repeats = std::nullopt);
/// Puts such a refusal of `call` into the audit trail.
Changes note_refusal(const Holder& holder, const Refusal& refusal, std::string_view call);

/// Whether the task's live claim was made under the caller's secret.
bool holds_claim(const Caller& caller, const FenceView& view, Time now);

struct Renewal {
  Holder holder;
  std::optional<Duration> ttl;            // else as before
  std::optional<std::string> checkpoint;  // JSON; likewise
  std::vector<OperationId> heard;
};

Ruling<Done> renew_claim(const Renewal& renewal, const FenceView& view, const Context& context,
                         Lookup& lookup);

struct Ending {
  Holder holder;
  Lease how = Lease::released;  // or completed
  std::string error;
  std::optional<std::string> result;  // JSON
  ReleaseTerms terms;
  bool forgets_steps = false;
  bool unless_in_doubt = false;  // about a step's write
};

/// Decides false for a repeat of the call that ended the latest claim, which changes nothing.
Ruling<bool> end_claim(const Ending& ending, const FenceView& view, const Context& context,
                       Lookup& lookup);

}  // namespace picket
