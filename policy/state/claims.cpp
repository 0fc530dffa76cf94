#include "policy/state/claims.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "policy/base/spelling.hpp"
#include "policy/base/text.hpp"
#include "policy/state/fencing.hpp"
#include "policy/state/leases.hpp"

namespace picket {
namespace {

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
                .lease = Lease::live};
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

/// `repeats` is the way in which the claim may have ended already.
std::optional<Refusal> check_holder(const Holder& holder, const FenceView& view, Time now,
                                    std::optional<Lease> repeats = std::nullopt) {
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

}  // namespace

Ruling<bool> add_task(const NewTask& request, const FenceView& view, const Context& context) {
  if (auto refusal = check_may_be_task(request.caller, view)) {
    return {*refusal};
  }
  if (view.fence != nullptr) {
    return {false};
  }
  Fence fence = new_task(view.name, context);
  fence.as_task().pool = request.pool;
  fence.as_task().max_claims = request.max_claims;
  Changes changes{.fences = {std::move(fence)}};
  if (request.payload) {
    changes.texts.push_back({view.name, TextChange::Kind::payload, *request.payload});
  }
  return {true, std::move(changes)};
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
                 fmt::format("the task {} has {}", quote(task.name.text), state))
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

Ruling<Done> renew_claim(const Renewal& renewal, const FenceView& view, const Context& context) {
  if (auto refusal = check_holder(renewal.holder, view, context.now)) {
    return {*refusal, note_refusal(renewal.holder, *refusal, "renew")};
  }
  Fence fence = *view.fence;
  Claim& claim = fence.as_task().claim;
  claim.ttl = renewal.ttl.value_or(claim.ttl);
  claim.expires_at = after(context.now, claim.ttl);
  return {Done{}, {.fences = {std::move(fence)}}};
}

Ruling<bool> end_claim(const Ending& ending, const FenceView& view, const Context& context) {
  if (auto refusal = check_holder(ending.holder, view, context.now, ending.how)) {
    return {*refusal, note_refusal(ending.holder, *refusal,
                                   ending.how == Lease::completed ? "complete" : "release")};
  }
  if (view.task()->claim.lease == ending.how) {
    return {false};
  }
  Changes changes = end_lease(*view.fence, ending.how, ending.error, context);
  if (ending.result) {
    changes.texts.push_back({view.name, TextChange::Kind::result, *ending.result});
  }
  return {true, std::move(changes)};
}

Ruling<Done> reopen_task(const Reopening& reopening, const FenceView& view,
                         const Context& /*context*/) {
  if (auto refusal = check_may_be_task(reopening.caller, view)) {
    return {*refusal};
  }
  if (view.fence == nullptr) {
    return {Refusal(Code::not_found, fmt::format("there is no task {}", quote(view.name.text)))};
  }
  Fence fence = *view.fence;
  Task& task = fence.as_task();
  // Also one that has ended: a late repeat of its `complete` must not be told that it stands.
  if (task.claim.lease != Lease::none) {
    task.claim.lease = Lease::revoked;
  }
  task.state = TaskState::open;
  task.claims_forgiven = task.claim_count;
  task.texts_until = never;
  Event event{.kind = EventKind::reopen,
              .fence = fence.name.text,
              .token = fence.token,
              .actor = reopening.caller.name,
              .detail = reopening.note};
  return {Done{},
          {.fences = {std::move(fence)},
           .events = {std::move(event)},
           .texts = {{view.name, TextChange::Kind::no_result}}}};
}

}  // namespace picket
