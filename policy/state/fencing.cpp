#include "policy/state/fencing.hpp"

#include <fmt/core.h>

#include "policy/base/text.hpp"

namespace picket {
namespace {

Refusal no_claim(const FenceView& view) {
  return {Code::no_claim, fmt::format("no claim on {} has this token", quote(view.name.text))};
}

/// Without a token, all holds are in the way.
std::optional<Wait> wait_for_holds(const FenceView& view, std::optional<Token> token, Time now) {
  Time free_at = now;
  for (const Hold& hold : view.holds) {
    if (!token || hold.token < *token) {
      free_at = std::max(free_at, hold.until);
    }
  }
  if (free_at == now) {
    return std::nullopt;
  }
  return Wait{
      .topic = topic_of(view.name),
      .until = free_at,
      .otherwise = {Code::fence_draining,
                    fmt::format("an earlier write behind {} is in flight, or has "
                                "an unknown outcome",
                                quote(view.name.text))},
      .line = token ? line_of(topic_of(view.name), std::to_string(number(*token)))
                    : topic_of(view.name),
  };
}

std::optional<Refusal> check_is_outside(const Caller& caller, const FenceView& view) {
  if (auto refusal = caller.check(view.name)) {
    return refusal;
  }
  if (view.task() != nullptr) {
    return Refusal(Code::conflict, fmt::format("{} is a task, whose tokens come from claims only",
                                               quote(view.name.text)));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> check_token(const FenceView& view, Token token, bool needs_claim, Time now) {
  const Task* const task = view.task();
  if (needs_claim && task == nullptr) {
    return no_claim(view);
  }
  if (view.fence == nullptr) {
    return std::nullopt;
  }
  if (token == Token::none) {
    return Refusal(
        Code::token_required,
        fmt::format("the fence {} is in use, and this write has no token", quote(view.name.text)));
  }
  if (token < view.fence->token) {
    return Refusal(Code::stale_token,
                   fmt::format("a higher token is known for {}", quote(view.name.text)));
  }
  if (task != nullptr && token > view.fence->token) {
    return no_claim(view);
  }
  if (task != nullptr && !task->is_leased(now)) {
    return Refusal(Code::lease_ended,
                   fmt::format("this token's lease on {} has ended", quote(view.name.text)));
  }
  return std::nullopt;
}

void raise_fence(const FenceView& view, Token token, Changes& changes) {
  if (view.task() != nullptr ||
      token <= (view.fence != nullptr ? view.fence->token : Token::none)) {
    return;
  }
  changes.fences.push_back({.name = view.name, .token = token});
  changes.events.push_back({.kind = EventKind::raise, .fence = view.name.text, .token = token});
}

std::optional<Wait> wait_for_drain(const FenceView& view, Token token, Time now) {
  return wait_for_holds(view, token, now);
}

std::optional<Wait> wait_for_full_drain(const FenceView& view, Time now) {
  return wait_for_holds(view, std::nullopt, now);
}

FenceView as_observed(const FenceView& real, const FenceView& shadow) {
  const bool is_real_ahead = real.task() != nullptr || shadow.fence == nullptr ||
                             (real.fence != nullptr && real.fence->token > shadow.fence->token);
  return {shadow.name, is_real_ahead ? real.fence : shadow.fence, shadow.holds};
}

std::optional<Wait> wait_for_pause(const Context& context) {
  if (context.now >= context.paused_until) {
    return std::nullopt;
  }
  return Wait{
      .until = context.paused_until,
      .otherwise = {Code::fence_draining,
                    "the ledger may have lost its last commits, and writes that it does not "
                    "know of have until " +
                        format_time(context.paused_until) + " to settle"}};
}

Ruling<Done> raise_outside_fence(const FenceMove& move, const FenceView& view,
                                 const Context& context) {
  if (auto refusal = check_is_outside(move.caller, view)) {
    return {*refusal};
  }
  if (auto refusal = check_token(view, move.token, false, context.now)) {
    return {*refusal,
            {.events = {{.kind = EventKind::refusal,
                         .fence = view.name.text,
                         .token = move.token,
                         .actor = move.caller.name,
                         .detail = "stale_token: raise"}}}};
  }
  Changes changes;
  raise_fence(view, move.token, changes);
  auto wait = wait_for_pause(context);
  if (!wait) {
    wait = wait_for_drain(view, move.token, context.now);
  }
  return {wait ? Decision<Done>(*wait) : Done{}, std::move(changes)};
}

Ruling<Done> reset_outside_fence(const FenceMove& move, const FenceView& view, Time now) {
  if (auto refusal = check_is_outside(move.caller, view)) {
    return {*refusal};
  }
  if (view.fence == nullptr) {
    if (move.token == Token::none) {
      return {Done{}};
    }
    return {Refusal(Code::not_found, fmt::format("there is no fence {}", quote(view.name.text)))};
  }
  if (move.token > view.fence->token) {
    return {Refusal(Code::conflict, "a reset only lowers a token; raise the fence instead")};
  }
  if (const auto wait = wait_for_full_drain(view, now)) {
    return {wait->otherwise};
  }
  Changes changes{
      .events = {{.kind = EventKind::reset,
                  .fence = view.name.text,
                  .token = move.token,
                  .actor = move.caller.name,
                  .detail = fmt::format("from {}: {}", number(view.fence->token), move.note)}}};
  if (move.token == Token::none) {
    changes.forgotten_fences.push_back(view.name);
  } else {
    changes.fences.push_back({.name = view.name, .token = move.token});
  }
  return {Done{}, std::move(changes)};
}

}  // namespace picket
