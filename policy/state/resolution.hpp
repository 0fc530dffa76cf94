#pragma once

#include <memory>
#include <string>

#include "policy/access.hpp"
#include "policy/message/message.hpp"
#include "policy/state/ruling.hpp"
#include "policy/state/selection.hpp"

namespace picket {

/// An operator's word on what an operation did.
struct Verdict {
  const Caller& caller;
  OperationId operation = OperationId::none;
  bool is_applied = false;
  std::string note;
  std::shared_ptr<const Response> response;  // for retries; may be null
  std::optional<State> if_state;             // what the operator saw, in case it has changed since
  std::optional<std::int64_t> if_attempt;    // likewise: the number of its latest attempt
  const Selection* if_among = nullptr;       // for a verdict on many
};

/// An operator's order to abandon or to forget an operation.
struct Decree {
  const Caller& caller;
  OperationId operation = OperationId::none;
  std::string note;
};

/// Whether all the operation's fences are within the caller's prefix. One with no fence is not.
bool may_see(const Caller& caller, const Operation& operation);
/// Why the caller cannot be shown the operation, which is null if there is none.
std::optional<Refusal> check_visible(const Caller& caller, OperationId id,
                                     const Operation* operation);

/// Closes all the operation's attempts. `latest` is the latest operation with its key.
Ruling<Done> resolve_operation(const Verdict& verdict, const Operation& operation,
                               const Operation* latest, Time now);

/// Makes the attempt in flight unknown. Its node listens on, and may yet report an answer.
Ruling<Done> abandon_operation(const Decree& decree, const Operation& operation, Time now);

/// Whether it is completed, and still has anything that the upstream has said, or a kept request.
bool can_forget(const Operation& operation);
/// Erases all of that. The key goes on blocking a second sending.
Ruling<Done> forget_operation(const Decree& decree, Operation operation);

/// What the retries of an operation get that was applied, if nothing better is known.
Response plain_response(OperationId id);

/// Records a resolution, whoever made it, and leaves the attempts as they are. If it is "applied",
/// retries get `response`; without one, the response that is kept, or else a plain 200.
Changes conclude(Operation operation, Resolution resolution,
                 std::shared_ptr<const Response> response);

/// A task's next holder is told of each operation that still holds its fence. These are the fences
/// whose holders are told of this one even once it has settled; sorted, and without repeats.
std::vector<FenceName> doubts_of(const Operation& operation);

}  // namespace picket
