// The calls on tasks and claims.

#include "policy/routing/intent.hpp"
#include "proxy/api/call.hpp"

namespace picket::api {
namespace {

using namespace std::chrono_literals;

std::optional<Duration> read_ttl(Input& input) {
  return input.milliseconds("ttl_ms", 1ms, std::chrono::days(30));
}

Holder read_holder(Call& call) {
  call.input.require({"task", "token"});
  return {call.caller, call.input.fence("task").value_or(FenceName{}),
          call.input.token("token").value_or(Token::none)};
}

Answer add(Call& call) {
  Input& input = call.input;
  input.require({"task"});
  const NewTask request{.caller = call.caller,
                        .name = input.fence("task").value_or(FenceName{}),
                        .pool = input.name("pool", max_label_bytes).value_or("default"),
                        .max_claims = input.integer("max_claims", 1, 1'000'000'000),
                        .payload = input.json("payload")};
  const auto added = co_await call.ask(ledger::add_task, request);
  co_return answer_with(added, View{call.caller}, added && added->is_new ? 201 : 200);
}

bool may_pass_with_time(const Refusal& refusal) {
  return refusal.code == Code::not_found || refusal.should_retry;
}

Answer claim(Call& call) {
  // Its writes would be refused here, and it would count against the task's max_claims.
  if (net::Loop::current().is_stopping()) {
    co_return Refusal(Code::overloaded, "picket is stopping");
  }
  Input& input = call.input;
  const auto key = read_key_header(call.client.request().headers, key_header);
  if (!key) {
    co_return key.error();
  }
  const Claimant claimant{.caller = call.caller,
                          .task = input.fence("task"),
                          .pool = input.name("pool", max_label_bytes).value_or(""),
                          .owner = input.name("owner", max_label_bytes).value_or(""),
                          .ttl = read_ttl(input).value_or(30s),
                          .key = *key};
  const ledger::Patience patience = call.patience();
  if (claimant.task.has_value() == !claimant.pool.empty()) {
    input.fail("task", R"(or the field "pool" must be given, and not both)");
  }
  input.require({"owner"});
  auto card = co_await call.ask(ledger::claim, claimant);
  if (!card && patience.span > Duration{} && may_pass_with_time(card.error())) {
    call.room = {};  // thousands may wait, and for hours
    card = co_await call.ask(ledger::claim, claimant, patience);
  }
  if (!card && card.error().code == Code::not_found) {
    co_return Response{.head = {.status = 204}};
  }
  co_return answer_with(card, claim_view, 201);
}

Answer renew(Call& call) {
  const Renewal renewal{read_holder(call), read_ttl(call.input)};
  const auto card = co_await call.ask(ledger::renew, renewal);
  co_return answer_with(card, claim_view);
}

template <Lease How>
Answer end(Call& call) {
  Ending ending{.holder = read_holder(call), .how = How};
  if constexpr (How == Lease::completed) {
    ending.result = call.input.json("result");
  } else {
    // A long stack trace must not keep a worker from releasing its task.
    ending.error = shorten(call.input.text("error", 1 * mib).value_or(""), max_note_bytes);
  }
  return call.show(ledger::end_claim, ending);
}

Answer reopen(Call& call) {
  call.input.require({"task", "note"});
  const Reopening reopening{call.caller, call.input.fence("task").value_or(FenceName{}),
                            call.input.text("note", max_note_bytes).value_or("")};
  return call.show(ledger::reopen, reopening);
}

Answer list(Call& call) {
  const ledger::TaskFilter filter{call.names("task"), call.input.name("pool", max_label_bytes),
                                  call.input.word<TaskState>("state")};
  return call.show(ledger::list_tasks, filter);
}

}  // namespace

std::vector<Endpoint> task_endpoints() {
  return {
      {"POST", "/v1/claims", Audience::workers, claim, Weight::card},
      {"POST", "/v1/claims/renew", Audience::workers, renew, Weight::urgent_card},
      {"POST", "/v1/claims/release", Audience::workers, end<Lease::released>, Weight::urgent_card},
      {"POST", "/v1/claims/complete", Audience::workers, end<Lease::completed>,
       Weight::urgent_card},
      {"POST", "/v1/tasks", Audience::workers, add, Weight::card},
      {"POST", "/v1/tasks/reopen", Audience::operators, reopen, Weight::card},
      {"GET", "/v1/tasks", Audience::workers, list, Weight::page},
  };
}

}  // namespace picket::api
