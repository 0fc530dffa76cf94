#include "policy/state/claims.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "policy/base/spelling.hpp"
#include "policy/base/text.hpp"
#include "policy/state/fencing.hpp"
#include "policy/state/steps.hpp"

namespace picket {
namespace {

Fence new_task(const FenceName& name, const Context& context) {
  return {.name = name, .task = Task{.sequence = context.last.task + 1, .created_at = context.now}};
}

Wait wait_for_lease(const Fence& fence, Time now) {
  const Claim& claim = fence.as_task().claim;
  return {
      .topic = topic_of(fence.name),
      .until = claim.expires_at,
      .otherwise = Refusal(Code::task_held, fmt::format("{} is claimed by {}",
                                                        quote(fence.name.text), quote(claim.owner)))
                       .with("owner", claim.owner)
                       .with("expires_in_ms", (claim.expires_at - now).count())};
}

Changes grant(Fence fence, const Claimant& claimant, const Context& context) {
  Task& task = fence.as_task();
  const bool is_takeover = task.claim.lease == Lease::expired;
  fence.token = Token{number(context.last.token) + 1};
  Event event{.kind = is_takeover ? EventKind::takeover : EventKind::claim,
              .fence = fence.name.text,
              .token = fence.token,
              .actor = claimant.owner,
              .detail = is_takeover ? "from " + task.claim.owner : ""};
  task.state = TaskState::claimed;
  ++task.claim_count;
  task.claim = {.owner = claimant.owner,
                .secret = claimant.caller.name,
                .ttl = claimant.ttl,
                .granted_at = context.now,
                .expires_at = after(context.now, claimant.ttl),
                .lease = Lease::live,
                .is_from_pool = !claimant.task};
  Changes changes{.events = {std::move(event)}};
  if (claimant.key) {
    const Duration keep = std::max<Duration>(context.keep_finished, std::chrono::hours(24));
    changes.receipts.push_back({receipt_key(claimant),
                                after(task.claim.expires_at, keep),
                                {claimant.pool, fence.name, fence.token}});
  }
  changes.fences.push_back(std::move(fence));
  return changes;
}

}  // namespace

std::optional<Refusal> check_holder(const Holder& holder, const FenceView& view, Time now,
                                    std::optional<Lease> repeats) {
  if (auto refusal = holder.caller.check(view.name)) {
    return refusal;
  }
  auto refusal = check_token(view, holder.token, true, now);
  if (refusal && (refusal->code != Code::lease_ended || view.task()->claim.lease != repeats)) {
    // Whoever renews for a worker must be able to tell that it has finished, and lost nothing.
    const bool is_done =
        refusal->code == Code::lease_ended && view.task()->claim.lease == Lease::completed;
    return is_done ? std::move(*refusal).with("state", spell(TaskState::completed)) : *refusal;
  }
  if (!holder.caller.is_operator() && view.task()->claim.secret != holder.caller.name) {
    return Refusal(Code::forbidden, "this claim was made under another secret");
  }
  return std::nullopt;
}

Changes note_refusal(const Holder& holder, const Refusal& refusal, std::string_view call) {
  return {.events = {{.kind = EventKind::refusal,
                      .fence = holder.task.text,
                      .token = holder.token,
                      .actor = holder.caller.name,
                      .detail = fmt::format("{}: {}", info(refusal.code).name, call)}}};
}

std::optional<Refusal> check_may_be_task(const Caller& caller, const FenceView& view) {
  if (auto refusal = caller.check(view.name)) {
    return refusal;
  }
  if (view.fence != nullptr && view.task() == nullptr) {
    return Refusal(Code::conflict, fmt::format("{} is a fence whose tokens come from elsewhere",
                                               quote(view.name.text)));
  }
  return std::nullopt;
}

bool holds_claim(const Caller& caller, const FenceView& view, Time now) {
  // Where there are no secrets, nothing tells one local user's claim from another's.
  const Task* const task = view.task();
  return task != nullptr && task->is_leased(now) && !caller.name.empty() &&
         task->claim.secret == caller.name;
}

Ruling<Done> claim_task(const Claimant& claimant, const FenceView& view, const Context& context) {
  if (auto refusal = check_may_be_task(claimant.caller, view)) {
    return {*refusal};
  }
  if (auto wait = wait_for_pause(context)) {
    return {*wait};
  }
  Fence fence = view.fence != nullptr ? *view.fence : new_task(view.name, context);
  const Task& task = fence.as_task();
  if (task.is_finished()) {
    return {refuse_finished(fence)};
  }
  if (auto wait = task.is_leased(context.now) ? wait_for_lease(fence, context.now)
                                              : wait_for_full_drain(view, context.now)) {
    wait->own_topic = topic_of_receipt(claimant);
    // A new task is made at once, so that writes without a token cannot keep it draining.
    return {*wait, view.fence == nullptr ? Changes{.fences = {std::move(fence)}} : Changes{}};
  }
  if (context.last.token >= max_issued_token) {
    return {Refusal(Code::conflict, "the ledger has issued its last token")};
  }
  return {Done{}, grant(std::move(fence), claimant, context)};
}

Refusal refuse_finished(const Fence& task) {
  const std::string_view state = spell(task.as_task().state);
  return Refusal(Code::task_finished,
                 fmt::format("the task {} {} {}", quote(task.name.text),
                             task.as_task().state == TaskState::cancelled ? "was" : "has", state))
      .with("state", state);
}

std::optional<Topic> topic_of_receipt(const Claimant& claimant) {
  return claimant.key ? std::optional(topic_of(receipt_key(claimant))) : std::nullopt;
}

Digest receipt_key(const Claimant& claimant) {
  return Hasher()
      .field(claimant.caller.name)
      .field(claimant.owner)
      .field(known(claimant.key).text)
      .finish();
}

std::optional<Refusal> check_receipt(const Claimant& claimant, const Receipt& receipt,
                                     const FenceView& view, Time now) {
  if (claimant.pool != receipt.pool || claimant.task.value_or(receipt.task) != receipt.task) {
    return Refusal(Code::key_reused, "this key belongs to a claim on another task or pool");
  }
  if (auto refusal = claimant.caller.check(view.name)) {
    return refusal;
  }
  if (check_token(view, receipt.token, true, now)) {
    return Refusal(Code::lease_ended, "the claim that this key got has ended");
  }
  return std::nullopt;
}

Ruling<Done> renew_claim(const Renewal& renewal, const FenceView& view, const Context& context,
                         Lookup& lookup) {
  if (auto refusal = check_holder(renewal.holder, view, context.now)) {
    return {*refusal, note_refusal(renewal.holder, *refusal, "renew")};
  }
  Fence fence = *view.fence;
  Claim& claim = fence.as_task().claim;
  claim.ttl = renewal.ttl.value_or(claim.ttl);
  claim.expires_at = after(context.now, claim.ttl);
  Changes changes{.fences = {std::move(fence)}};
  hear(changes.fences.back(), renewal.heard, lookup, context.now, changes);
  if (renewal.checkpoint) {
    changes.texts.push_back({view.name, TextChange::Kind::checkpoint, *renewal.checkpoint});
  }
  return {Done{}, std::move(changes)};
}

Ruling<bool> end_claim(const Ending& ending, const FenceView& view, const Context& context,
                       Lookup& lookup) {
  if (auto refusal = check_holder(ending.holder, view, context.now, ending.how)) {
    return {*refusal, note_refusal(ending.holder, *refusal,
                                   ending.how == Lease::completed ? "complete" : "release")};
  }
  if (view.task()->claim.lease == ending.how) {
    return {false};
  }
  if (auto refusal = ending.unless_in_doubt ? check_steps_are_sure(view, lookup) : std::nullopt) {
    return {*refusal};
  }
  Changes changes = end_lease(*view.fence, ending.how, ending.error, context, ending.terms);
  if (ending.forgets_steps) {
    forget_steps(changes.fences.back(), view.holds, lookup, changes);
  }
  if (ending.result) {
    changes.texts.push_back({view.name, TextChange::Kind::result, *ending.result});
  }
  return {true, std::move(changes)};
}

}  // namespace picket
