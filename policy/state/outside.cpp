#include "policy/state/outside.hpp"

#include <fmt/core.h>

#include "policy/base/text.hpp"
#include "policy/state/fencing.hpp"

namespace picket {
namespace {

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
