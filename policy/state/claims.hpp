// A task's life: added, claimed, renewed, released or completed, and perhaps reopened.

#pragma once

#include <optional>
#include <string>

#include "policy/access.hpp"
#include "policy/state/ruling.hpp"

namespace picket {

struct NewTask {
  const Caller& caller;
  FenceName name;
  std::string pool;
  std::optional<std::int64_t> max_claims;
  std::optional<std::string> payload;  // JSON
};

/// Decides true if the task is new. One that exists stays as it is.
Ruling<bool> add_task(const NewTask& request, const FenceView& view, const Context& context);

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

struct Renewal {
  Holder holder;
  std::optional<Duration> ttl;  // else as before
};

Ruling<Done> renew_claim(const Renewal& renewal, const FenceView& view, const Context& context);

struct Ending {
  Holder holder;
  Lease how = Lease::released;  // or completed
  std::string error;
  std::optional<std::string> result;  // JSON
};

/// Decides false for a repeat of the call that ended the latest claim, which changes nothing.
Ruling<bool> end_claim(const Ending& ending, const FenceView& view, const Context& context);

struct Reopening {
  const Caller& caller;
  FenceName task;
  std::string note;
};

Ruling<Done> reopen_task(const Reopening& reopening, const FenceView& view, const Context& context);

}  // namespace picket
