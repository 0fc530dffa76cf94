#include "policy/state/admission.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "policy/base/spelling.hpp"
#include "policy/routing/local.hpp"
#include "policy/state/beginning.hpp"
#include "policy/state/doubt.hpp"
#include "policy/state/fencing.hpp"
#include "policy/state/reads.hpp"
#include "policy/state/retention.hpp"
#include "policy/state/retries.hpp"
#include "policy/state/steps.hpp"

namespace picket {
namespace {

/// One applicant's case. `decide` has the order of the checks.
class AdmissionCase {
 public:
  AdmissionCase(const Applicant& applicant, std::span<const FenceView> fences,
                const Context& context, const Neighbours& neighbours, Lookup* lookup)
      : applicant_(applicant),
        intent_(applicant.intent),
        fences_(fences),
        context_(context),
        neighbours_(neighbours),
        lookup_(lookup) {}

  Ruling<Admission> rule(const Operation* earlier) && {
    Decision<Admission> decision = decide(earlier);
    if (const auto* refusal = std::get_if<Refusal>(&decision)) {
      changes_.events.push_back(
          event_of(EventKind::refusal, refusal->operation, info(refusal->code).name));
    }
    if (subject_ != nullptr) {
      note_told(decision, *subject_);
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
    subject_ = holder;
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
    const bool is_resend = holder != nullptr && holder->state() == State::unknown;
    const Match match = intent_.step && !is_resend
                            ? match_step(applicant_, fences_.front(), *lookup_, context_.now)
                            : Match{};
    subject_ = match.write != nullptr ? match.write : holder;
    if (auto answer = answer_from(match, bad_token.has_value())) {
      return *answer;
    }
    if (const std::optional<Refusal>& refusal = bad_token ? bad_token : match.refusal) {
      return *refusal;
    }
    if (auto wait = wait_for_others(subject_)) {
      return *wait;
    }
    return intent_.is_write ? send(earlier) : let_read();
  }

  Decision<Admission> send(const Operation* earlier) {
    if (auto refusal = check_room()) {
      return *refusal;
    }
    const Task* const task = fences_.empty() ? nullptr : fences_.front().task();
    Operation operation = subject_ != nullptr && subject_->state() == State::unknown
                              ? *subject_
                              : operation_for(applicant_, earlier, task, context_);
    const bool is_remembered =
        operation.step && (operation.attempts.empty() || has_live_claim_on(operation));
    if (is_remembered) {
      note_had(operation, intent_);
    }
    Admission admission =
        begin_attempt(std::move(operation), applicant_, fences_, context_, neighbours_, changes_);
    admission.is_remembered = is_remembered;
    return admission;
  }

  Decision<Admission> let_read() {
    if (!intent_.recorded_read || fences_.front().task() == nullptr) {
      return Admission{.kind = Admission::Kind::read};
    }
    const Operation* const answer =
        recorded_answer(*intent_.recorded_read, *fences_.front().fence, *lookup_, context_.now);
    if (answer == nullptr) {
      return Admission{.kind = Admission::Kind::read, .is_remembered = true};
    }
    known(changes_.operations.emplace_back(*answer).read).had_by = intent_.token;
    return Admission{.kind = Admission::Kind::replay,
                     .ticket = {.operation = answer->id},
                     .age = context_.now - answer->created_at,
                     .is_remembered = true};
  }

  /// What a live claim has heard of the write by this decision, or is now in doubt about.
  void note_told(Decision<Admission>& decision, const Operation& write) {
    const auto* const refusal = std::get_if<Refusal>(&decision);
    auto* const admission = std::get_if<Admission>(&decision);
    // A detour's answer completes nothing.
    const bool is_replay =
        admission != nullptr && admission->kind == Admission::Kind::replay && !admission->response;
    if (refusal != nullptr) {
      note_refused(asking(), refusal->code, write, changes_);
      keep_matched_key(*refusal, write);
    } else if (is_replay) {
      note_replayed(asking(), write.id, changes_);
      admission->is_reworded =
          write.step && write.identity.fingerprint != intent_.identity.fingerprint;
    }
    const bool has_result =
        is_replay ||
        (refusal != nullptr && refusal->code == Code::response_gone && write.completed_at);
    if (!has_result || !write.step || !has_live_claim_on(write)) {
      return;
    }
    if (is_replay) {
      admission->is_remembered = true;
    }
    if (Operation had = write; note_had(had, intent_)) {
      changes_.operations.push_back(std::move(had));
      if (write.identity.fingerprint != intent_.identity.fingerprint) {
        changes_.events.push_back(event_of(EventKind::reworded, write.id, "replayed"));
      }
    }
  }

  void keep_matched_key(const Refusal& refusal, const Operation& write) {
    if (refusal.code != Code::outcome_unknown || !intent_.step || !write.step ||
        *write.fence() != fences_.front().name || !has_live_claim_on(write)) {
      return;
    }
    if (Operation matched = write; note_matched(matched, intent_, *fences_.front().task())) {
      changes_.operations.push_back(std::move(matched));
    }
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

  Admission replay_of(const Detour& detour, const Operation& holder, bool is_stale) const {
    return {.kind = Admission::Kind::replay,
            .ticket = {.operation = holder.id},
            .is_stale = is_stale,
            .age = context_.now - detour.at,
            .response = std::make_shared<const Response>(known(detour.response))};
  }

  std::optional<Decision<Admission>> answer_from(const Match& match, bool is_stale) const {
    if (match.write == nullptr || match.refusal) {
      return std::nullopt;
    }
    if (match.redirect != nullptr) {
      return replay_of(*match.redirect, *match.write, is_stale);
    }
    return answer_from(*match.write, is_stale, !match.is_reworded);
  }

  /// What a retry gets from the operation that holds its key; nothing if it may be sent again.
  std::optional<Decision<Admission>> answer_from(const Operation& holder, bool is_stale,
                                                 bool may_resend = true) const {
    if (const Detour* const detour = detour_of(holder, intent_, context_.now)) {
      if (!detour->response) {
        return Refusal(
                   Code::response_gone,
                   "this step was answered, but its answer was too large to keep, or was erased")
            .about(holder.id);
      }
      return replay_of(*detour, holder, is_stale);
    }
    if (holder.state() == State::not_applied) {
      return std::nullopt;  // its call goes on with a new round
    }
    if (holder.state() == State::in_flight) {
      return Wait{
          .topic = topic_of(holder.id),
          .otherwise =
              Refusal(Code::in_flight, describe(holder) + " has no answer yet").about(holder.id)};
    }
    if (holder.state() == State::unknown) {
      if (applicant_.may_probe && can_probe(holder)) {
        return Admission{.kind = Admission::Kind::probe, .ticket = {.operation = holder.id}};
      }
      const Route& route = applicant_.route;
      if (may_resend && can_show_key_of(holder) && route.on_unknown == OnUnknown::resend &&
          context_.now < after(holder.created_at, route.resend_within) &&
          std::ranges::count_if(holder.attempts, &Attempt::is_open) <
              std::ptrdiff_t{max_attempts}) {
        return std::nullopt;
      }
      return Refusal(Code::outcome_unknown, describe(holder) + " got no clear answer")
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

  /// Whether the upstream would see the holder's key in this request. One that a protocol has in
  /// the body is replaced only in a local call.
  bool can_show_key_of(const Operation& holder) const {
    const Route& route = applicant_.route;
    const bool has_none = !intent_.key && !route.key_from && holder.has_spare_key;
    return route.key_member.empty() || (route.origin && is_local(*route.origin)) || has_none ||
           intent_.key == holder.key;
  }

  std::string describe(const Operation& holder) const {
    return holder.step && holder.key_hash != intent_.key_hash
               ? to_string(holder.id) + ", which may be this same write,"
               : "an earlier request with this key";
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

  Event event_of(EventKind kind, OperationId operation, std::string_view what) const {
    return {.kind = kind,
            .fence = intent_.fence() != nullptr ? intent_.fence()->text : "",
            .token = intent_.token,
            .operation = operation,
            .actor = applicant_.caller.name,
            .detail = fmt::format("{}: {} {}{}", what, applicant_.method.substr(0, 32),
                                  quote(applicant_.path),
                                  intent_.key ? " with the key " + quote(intent_.key->text) : "")};
  }

  const Applicant& applicant_;
  const Intent& intent_;
  std::span<const FenceView> fences_;
  const Context& context_;
  const Neighbours& neighbours_;
  Lookup* lookup_;
  const Operation* subject_ = nullptr;  // that the answer is from, or is about
  Changes changes_;
};

}  // namespace

Ruling<Admission> admit(const Applicant& applicant, const Operation* earlier,
                        std::span<const FenceView> fences, const Context& context,
                        const Neighbours& neighbours, Lookup* lookup) {
  return AdmissionCase(applicant, fences, context, neighbours, lookup).rule(earlier);
}

}  // namespace picket
