// The calls that change any number of operations.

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

Async<std::optional<Refusal>> count_into(Sliced& tally, const std::vector<Operation>& operations) {
  tally.found += std::ssize(operations);
  co_return std::nullopt;
}

/// `verdict` is null in a dry run.
Async<Checked<Sliced>> resolve_listed(Call& call, ledger::OperationFilter filter,
                                      const Verdict* verdict) {
  const net::Stream* const client = &call.client.channel().stream();
  const auto find = pages_of(call.ledger(), filter);
  if (verdict == nullptr) {
    Sliced tally;
    const auto count = [&](const std::vector<Operation>& found) {
      return count_into(tally, found);
    };
    const auto refusal = co_await each_page(client, find, count);
    co_return refusal ? Checked<Sliced>(*refusal) : tally;
  }
  const auto verdict_on = [verdict](const Operation& operation) {
    Verdict own = *verdict;
    own.operation = operation.id;
    return own;
  };
  co_return co_await in_slices(call.ledger(), client, find, ledger::resolve, verdict_on);
}

Answer resolve_all(Call& call) {
  Input& input = call.input;
  const Selection selection = call.selection();
  const bool is_dry = input.boolean("dry_run").value_or(false);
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
  Sliced total;
  for (const State state : {State::unknown, State::completed}) {
    ledger::OperationFilter filter = filter_for(call, selection);
    filter.selection.state = state;
    filter.is_pending = state == State::completed;
    filter.belongs = [&](const Operation& it) {
      return it.state() == state && selection.has_unresolved(it);
    };
    const auto part = co_await resolve_listed(call, std::move(filter), is_dry ? nullptr : &verdict);
    if (!part) {
      co_return part.error();
    }
    total = {total.found + part->found, total.changed + part->changed};
  }
  const Json counts = {{"matched", total.found}, {"resolved", total.changed}};
  co_return json_response(200, counts);
}

Async<std::optional<Refusal>> scrub_files(Call& call) {
  ledger::Scrub scrub;
  ledger::Scrub* const request = &scrub;
  for (Pace pace(&call.client.channel().stream());;) {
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
  const auto tally = co_await in_slices(call.ledger(), &call.client.channel().stream(), find,
                                        ledger::forget, order_for);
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
