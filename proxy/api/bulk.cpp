// The calls that change any number of operations.

#include <fmt/core.h>

#include "policy/state/preview.hpp"
#include "proxy/api/call.hpp"
#include "proxy/api/verdict.hpp"
#include "proxy/ledger/engine/scrub.hpp"
#include "proxy/services/slices.hpp"

namespace picket::api {
namespace {

/// The newest come first, so that the call ends, and takes in no write that is newer than itself.
ledger::OperationFilter filter_for(const Call& call, const Selection& selection) {
  return {.caller = call.caller, .selection = selection, .cursor = {.is_newest_first = true}};
}

/// A verdict on many goes through the unknown operations, and then through the pending ones.
constexpr std::array unresolved_states{State::unknown, State::completed};

/// `within` is null unless the verdict is bound to a preview.
ledger::OperationFilter unresolved_in(const Call& call, const Selection& selection, State state,
                                      const Preview* within) {
  ledger::OperationFilter filter = filter_for(call, selection);
  filter.selection.state = state;
  filter.is_pending = state == State::completed;
  filter.belongs = [&selection, state, within](const Operation& it) {
    return it.state() == state && selection.has_unresolved(it) &&
           (within == nullptr || within->has(it));
  };
  return filter;
}

Async<std::optional<Refusal>> add_to(Preview& preview, const std::vector<Operation>& operations) {
  for (const Operation& operation : operations) {
    preview.add(operation);
  }
  co_return std::nullopt;
}

Async<std::optional<Refusal>> fill_preview(Call& call, const Selection& selection,
                                           Preview& preview) {
  const auto add = [&](const std::vector<Operation>& found) { return add_to(preview, found); };
  for (const State state : unresolved_states) {
    ledger::OperationFilter filter = unresolved_in(call, selection, state, nullptr);
    const auto find = pages_of(call.ledger(), filter);
    auto refusal = co_await each_page(&call.stream(), find, add);
    if (refusal) {
      co_return refusal;
    }
  }
  co_return std::nullopt;
}

Answer resolve_selected(Call& call, const Verdict& verdict, const Preview* within) {
  // An operation can change between its listing and its verdict.
  const auto verdict_on = [&](const Operation& listed) {
    Verdict own = verdict;
    own.operation = listed.id;
    own.if_state = listed.state();
    own.if_attempt = listed.attempts.back().id.number;
    return own;
  };
  Sliced total;
  for (const State state : unresolved_states) {
    ledger::OperationFilter filter = unresolved_in(call, *verdict.if_among, state, within);
    const auto find = pages_of(call.ledger(), filter);
    const auto part =
        co_await in_slices(call.ledger(), &call.stream(), find, ledger::resolve, verdict_on);
    if (!part) {
      co_return part.error();
    }
    total = {total.found + part->found, total.changed + part->changed};
  }
  const Json counts = {{"matched", within != nullptr ? within->count() : total.found},
                       {"resolved", total.changed}};
  co_return json_response(200, counts);
}

Answer resolve_all(Call& call) {
  Input& input = call.input;
  const Selection selection = call.selection();
  const bool is_dry = input.boolean("dry_run").value_or(false);
  const std::optional<std::string> seen = input.name("if_preview", max_label_bytes);
  if (!is_dry) {
    input.require({"outcome", "note"});
  }
  const Verdict verdict{.caller = call.caller,
                        .is_applied = input.word<Ruled>("outcome") == Ruled::applied,
                        .note = input.text("note", max_note_bytes).value_or(""),
                        .if_among = &selection};
  if (auto refusal = input.problem()) {
    co_return *refusal;
  }
  if (selection.is_empty()) {
    co_return Refusal(
        Code::bad_request,
        R"(say which operations with a filter; "state": "unknown" takes all of those)");
  }
  if (!is_dry && !seen) {
    co_return co_await resolve_selected(call, verdict, nullptr);
  }
  Preview preview;
  const auto refusal = co_await fill_preview(call, selection, preview);
  if (refusal) {
    co_return *refusal;
  }
  const std::string mark = preview.seal();
  if (seen && seen != mark) {
    co_return Refusal(Code::conflict,
                      fmt::format("the operations have changed since the preview, and the filters "
                                  "now match {}",
                                  preview.count()));
  }
  if (!is_dry) {
    co_return co_await resolve_selected(call, verdict, &preview);
  }
  const Json counts = {{"matched", preview.count()}, {"resolved", 0}, {"preview", mark}};
  co_return json_response(200, counts);
}

Async<std::optional<Refusal>> scrub_files(Call& call) {
  ledger::Scrub scrub;
  ledger::Scrub* const request = &scrub;
  for (Pace pace(&call.stream());;) {
    const auto is_done = co_await call.ledger().ask(ledger::scrub, request);
    if (!is_done || *is_done) {
      co_return is_done ? std::nullopt : std::optional(is_done.error());
    }
    const auto refusal = co_await pace.rest();
    if (refusal) {
      co_return refusal;
    }
  }
}

Answer forget(Call& call) {
  Input& input = call.input;
  input.require({"note"});
  const Selection selection{.key_prefix = input.text("prefix", Key::max_built_bytes).value_or(""),
                            .scope = input.text("scope", max_term_bytes).value_or("")};
  const std::string note = input.text("note", max_note_bytes).value_or("");
  if (selection.is_empty()) {
    input.fail("prefix", R"(or the field "scope" must be given, and not be empty)");
  }
  if (auto refusal = input.problem()) {
    co_return *refusal;
  }
  ledger::OperationFilter filter = filter_for(call, selection);
  filter.belongs = [&](const Operation& it) { return can_forget(it) && selection.has(it); };
  const auto find = pages_of(call.ledger(), filter);
  const auto order_for = [&](const Operation& it) { return Decree{call.caller, it.id, note}; };
  const auto tally =
      co_await in_slices(call.ledger(), &call.stream(), find, ledger::forget, order_for);
  if (!tally) {
    co_return tally.error();
  }
  // Also if it has found none: an earlier call may have ended before this step.
  const auto refusal = co_await scrub_files(call);
  if (refusal) {
    co_return *refusal;
  }
  const Json counts = {{"forgotten", tally->changed}};
  co_return json_response(200, counts);
}

}  // namespace

std::vector<Endpoint> bulk_endpoints() {
  return {
      {"POST", "/v1/operations/resolve", Audience::operators, resolve_all, Weight::page},
      {"POST", "/v1/operations/forget", Audience::operators, forget, Weight::page},
  };
}

}  // namespace picket::api
