#include "policy/state/admission.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "policy/base/spelling.hpp"
#include "policy/state/doubt.hpp"
#include "policy/state/fencing.hpp"
#include "policy/state/retention.hpp"
#include "policy/state/retries.hpp"

namespace picket {
namespace {

/// One applicant's case. The public function reads as the order of the checks.
class Hearing {
 public:
  Hearing(const Applicant& applicant, std::span<const FenceView> fences, const Context& context,
          const Neighbours& neighbours)
      : applicant_(applicant),
        intent_(applicant.intent),
        fences_(fences),
        context_(context),
        neighbours_(neighbours) {}

  Ruling<Admission> rule(const Operation* earlier) && {
    Decision<Admission> decision = decide(earlier);
    if (const auto* refusal = std::get_if<Refusal>(&decision)) {
      changes_.events.push_back(event_for(*refusal));
      if (earlier != nullptr) {
        note_refused(asking(), refusal->code, *earlier, changes_);
      }
    } else if (const auto* admission = std::get_if<Admission>(&decision);
               admission != nullptr && admission->kind == Admission::Kind::replay &&
               !admission->response) {  // a detour's answer completes nothing
      note_replayed(asking(), admission->ticket.operation, changes_);
    }
    if (intent_.is_observed) {
      changes_.events.clear();
    }
    return {std::move(decision), std::move(changes_)};
  }

 private:
  Asking asking() const { return {intent_, fences_, context_.now}; }

  Decision<Admission> decide(const Operation* earlier) {
    const Operation* const holder =
        earlier != nullptr && binds_key(*earlier, context_.now) ? earlier : nullptr;
    if (auto refusal = check_caller(holder)) {
      return *refusal;
    }
    if (auto refusal = holder != nullptr ? check_is_retry(applicant_, *holder,
                                                          has_live_claim_on(*holder), context_.now)
                                         : std::nullopt) {
      return *refusal;
    }
    // Even a token whose request gets a replay, or has to wait, shuts lower ones out from now on.
    const std::optional<Refusal> bad_token = check_tokens();
    if (!bad_token) {
      for (const FenceView& view : fences_) {
        raise_fence(view, intent_.token, changes_);
      }
    }
    if (auto wait = wait_for_pause(context_)) {
      return *wait;
    }
    if (auto answer =
            holder != nullptr ? answer_from(*holder, bad_token.has_value()) : std::nullopt) {
      return *answer;
    }
    if (bad_token) {
      return *bad_token;
    }
    if (auto wait = wait_for_others(holder)) {
      return *wait;
    }
    if (!intent_.is_write) {
      return Admission{.kind = Admission::Kind::read};
    }
    if (auto refusal = check_room()) {
      return *refusal;
    }
    const bool is_resend = holder != nullptr && holder->state() == State::unknown;
    return begin_attempt(is_resend || continues(earlier) ? *earlier : new_operation(earlier));
  }

  std::optional<Refusal> check_caller(const Operation* holder) const {
    for (const Guard& guard : intent_.guards) {
      if (auto refusal = applicant_.caller.check(guard.fence)) {
        return refusal;
      }
    }
    const FenceName* const fence =
        holder != nullptr && !holder->is_observed ? holder->fence() : nullptr;
    return fence != nullptr ? applicant_.caller.check(*fence) : std::nullopt;
  }

  bool has_live_claim_on(const Operation& operation) const {
    const FenceName* const fence = operation.fence();
    return fence != nullptr && std::ranges::any_of(fences_, [&](const FenceView& view) {
             return view.name == *fence && view.task() != nullptr &&
                    !check_token(view, intent_.token, true, context_.now);
           });
  }

  std::optional<Refusal> check_tokens() const {
    for (std::size_t index = 0; index < fences_.size(); ++index) {
      const bool needs_claim = intent_.guards[index].needs_claim;
      if (auto refusal = check_token(fences_[index], intent_.token, needs_claim, context_.now)) {
        return refusal;
      }
    }
    return std::nullopt;
  }

  /// What a retry gets from the operation that holds its key; nothing if it may be sent again.
  std::optional<Decision<Admission>> answer_from(const Operation& holder, bool is_stale) const {
    if (const Detour* const detour = detour_of(holder, intent_, context_.now)) {
      if (!detour->response) {
        return Refusal(
                   Code::response_gone,
                   "this step was answered, but its answer was too large to keep, or was erased")
            .about(holder.id);
      }
      return Admission{.kind = Admission::Kind::replay,
                       .ticket = {.operation = holder.id},
                       .is_stale = is_stale,
                       .response = std::make_shared<const Response>(*detour->response)};
    }
    if (holder.state() == State::not_applied) {
      return std::nullopt;  // its call goes on with a new round
    }
    if (holder.state() == State::in_flight) {
      return Wait{
          .topic = topic_of(holder.id),
          .otherwise = Refusal(Code::in_flight, "the first request with this key has no answer yet")
                           .about(holder.id)};
    }
    if (holder.state() == State::unknown) {
      if (applicant_.may_probe && can_probe(holder)) {
        return Admission{.kind = Admission::Kind::probe, .ticket = {.operation = holder.id}};
      }
      const Route& route = applicant_.route;
      if (route.on_unknown == OnUnknown::resend &&
          context_.now < after(holder.created_at, route.resend_within) &&
          std::ranges::count_if(holder.attempts, &Attempt::is_open) <
              std::ptrdiff_t{max_attempts}) {
        return std::nullopt;
      }
      return Refusal(Code::outcome_unknown, "an earlier request with this key got no clear answer")
          .about(holder.id)
          .retry_if(can_probe(holder));
    }
    if (!keeps_response(holder, context_.now)) {
      return Refusal(Code::response_gone,
                     "this request was carried out, but its answer was too large "
                     "to keep, has expired, or was erased")
          .about(holder.id)
          .with("original_status", holder.status);
    }
    return Admission{.kind = Admission::Kind::replay,
                     .ticket = {.operation = holder.id},
                     .is_stale = is_stale,
                     .age = context_.now - holder.completed_at.value_or(context_.now)};
  }

  std::optional<Wait> wait_for_others(const Operation* holder) const {
    for (const FenceView& view : fences_) {
      if (auto wait = wait_for_drain(view, intent_.token, context_.now)) {
        return wait;
      }
    }
    const OperationId own = holder != nullptr ? holder->id : OperationId::none;
    return intent_.probe ? wait_for_lane(*intent_.probe, neighbours_, own) : std::nullopt;
  }

  std::optional<Refusal> check_room() const {
    if (!applicant_.overload.empty()) {
      return Refusal(Code::overloaded, std::string(applicant_.overload));
    }
    const auto is_unsettled = [&](const Hold& hold) { return hold.until > context_.now; };
    for (const FenceView& view : fences_) {
      if (view.holds.size() >= max_holds &&
          std::ranges::count_if(view.holds, is_unsettled) >= std::ptrdiff_t{max_holds}) {
        return Refusal(Code::overloaded,
                       fmt::format("{} writes behind {} are in flight or unsettled", max_holds,
                                   quote(view.name.text)));
      }
    }
    return std::nullopt;
  }

  /// Whether the applicant repeats an operation that had no effect. It then keeps that record.
  bool continues(const Operation* earlier) const {
    if (earlier == nullptr || earlier->state() != State::not_applied ||
        earlier->version != Version::latest || earlier->identity != intent_.identity) {
      return false;
    }
    const FenceName* const before = earlier->fence();
    const FenceName* const now = fences_.empty() ? nullptr : &fences_.front().name;
    return before == nullptr || now == nullptr ? before == now : *before == *now;
  }

  /// One that follows a redirect, or goes on with a call, keeps the answers that have led to it.
  Operation new_operation(const Operation* earlier) const {
    const bool follows = earlier != nullptr && earlier->state() == State::not_applied;
    return {
        .id = OperationId{number(context_.last.operation) + 1},
        .key = intent_.key,
        .key_hash = intent_.key_hash,
        .identity = intent_.identity,
        .method = std::string(applicant_.method),
        .path = std::string(applicant_.path),
        .route = std::string(applicant_.route.name()),
        .key_scheme = applicant_.route.key_scheme(),
        .is_observed = intent_.is_observed,
        .created_at = context_.now,
        .version = Version::latest,
        .hints = intent_.hints,
        .detours = follows ? earlier->detours : std::vector<Detour>(),
        .origin = intent_.origin,
        .scope_hash = intent_.scope_hash,
        .has_spare_key = intent_.has_spare_key,
    };
  }

  Admission begin_attempt(Operation operation) {
    std::vector<Attempt>& attempts = operation.attempts;
    const AttemptId id{attempts.empty() ? 1 : attempts.back().id.number + 1, context_.node,
                       context_.now};
    if (attempts.size() == max_attempts) {
      attempts.erase(std::ranges::find(attempts, false, &Attempt::is_open));
    }
    attempts.push_back({.id = id, .token = intent_.token, .settle = applicant_.route.settle});
    for (const FenceView& view : fences_) {
      attempts.back().fences.push_back(view.name);
    }
    if (!operation.has_attempt(State::unknown)) {  // a resend keeps the first attempt's probe
      const std::string_view route = applicant_.route.name();
      operation.probe.reset();
      operation.probe_route = route == operation.route ? "" : route;
      operation.route_mark = applicant_.route.mark();
      operation.predates_loss = false;
    }
    if (intent_.probe) {
      arm_probe(operation, *intent_.probe, neighbours_, changes_);
    }
    for (const Operation* const namesake : neighbours_.namesakes) {
      // From now on a result under that name is this operation's.
      if (const auto changed = std::ranges::find(changes_.operations, namesake->id, &Operation::id);
          namesake->id != operation.id) {
        (changed != changes_.operations.end() ? *changed
                                              : changes_.operations.emplace_back(*namesake))
            .call.reset();
      }
    }
    note_sent(asking(), operation);
    operation.call = intent_.call;
    operation.request = intent_.excerpt;
    operation.is_cancelled = false;
    operation.status = 0;
    operation.keeps_small_answer =
        applicant_.route.builds_keys() && !applicant_.route.is_keep_response_set;
    operation.keep_response = applicant_.route.keep_response;
    operation.keep_key =
        intent_.is_key_transient ? operation.keep_response : applicant_.route.keep_key;
    Admission admission{.kind = Admission::Kind::attempt,
                        .ticket = {operation.id, id},
                        .needs_before = needs_before(operation)};
    changes_.operations.push_back(std::move(operation));
    return admission;
  }

  Event event_for(const Refusal& refusal) const {
    return {.kind = EventKind::refusal,
            .fence = intent_.fence() != nullptr ? intent_.fence()->text : "",
            .token = intent_.token,
            .operation = refusal.operation,
            .actor = applicant_.caller.name,
            .detail = fmt::format("{}: {} {}{}", info(refusal.code).name,
                                  applicant_.method.substr(0, 32), quote(applicant_.path),
                                  intent_.key ? " with the key " + quote(intent_.key->text) : "")};
  }

  const Applicant& applicant_;
  const Intent& intent_;
  std::span<const FenceView> fences_;
  const Context& context_;
  const Neighbours& neighbours_;
  Changes changes_;
};

}  // namespace

Ruling<Admission> admit(const Applicant& applicant, const Operation* earlier,
                        std::span<const FenceView> fences, const Context& context,
                        const Neighbours& neighbours) {
  return Hearing(applicant, fences, context, neighbours).rule(earlier);
}

}  // namespace picket
