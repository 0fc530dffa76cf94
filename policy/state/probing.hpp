#pragma once

#include <memory>
#include <span>
#include <vector>

#include "policy/routing/route.hpp"
#include "policy/state/ruling.hpp"

// Learning from the upstream's own state what an unknown operation did.
namespace picket {

/// The other writes with an applicant's probe URL, and those whose call has had its name.
struct Neighbours {
  std::span<const Hold> lane;
  std::vector<const Operation*> watchers;
  std::vector<const Operation*> namesakes;
};

/// `changed` can tell only what one write at a time did. `own` is the applicant's operation, if
/// any.
std::optional<Wait> wait_for_lane(const ProbePlan& plan, const Neighbours& neighbours,
                                  OperationId own);
/// Why a probe is spoiled, once `later` has been admitted with its URL.
std::string superseded_by(OperationId later);
/// From now on its probe proves nothing.
void spoil_probe(const Operation& operation, std::string why, Changes& changes);
/// Gives an operation that is about to be sent its probe, and spoils its neighbours'.
void arm_probe(Operation& operation, const ProbePlan& plan, const Neighbours& neighbours,
               Changes& changes);
/// Whether the state must be recorded before the latest attempt is sent.
bool needs_before(const Operation& operation);

/// Records that state; nothing if the upstream did not show it.
Changes note_before(Operation operation, const std::optional<Observation>& observation);

bool can_probe(const Operation& operation);
/// When it is next to be probed in the background.
Time probe_due_at(const Operation& operation);
/// Notes that a probe begins, and puts the next one off, so that no other node makes it too.
Changes begin_probe(Operation operation, Time now);
/// The operations of one group share their route's turns for probes.
std::string probe_group_of(const Operation& operation);
/// Moves a probe whose route has no turn left out of the way of others. It does not count as made.
Operation put_off_probe(Operation operation, Time now);

/// Nothing for an answer that proves nothing.
std::optional<Observation> observe(const Route& route, const Result<Response>& answer);

/// A probe that has been made.
struct ProbeResult {
  Ticket ticket;  // the operation, and its latest attempt when the probe began
  Time began_at;
  Evidence evidence;
  bool trusts_absence = false;
  std::shared_ptr<const Response> reply;  // for retries, if the route wants that
};

/// Fills in what the answer to the operation's probe shows, and what its retries are to get.
void weigh(const Route& route, const Probe& probe, const Result<Response>& answer,
           ProbeResult& result);

/// Keeps the evidence, and resolves the operation if that still proves something.
Changes end_probe(Operation operation, const ProbeResult& result, Time now);

/// The route whose headers the operation's probe carries, as it is now: they may have been renewed.
/// They never go to another upstream than the one that they are configured for. Null if there is
/// none.
const Route* route_of(const Operation& operation, const Routes& routes);
inline constexpr std::string_view route_is_gone =
    "no route has this path, this condition, this upstream and a probe any more";

}  // namespace picket
