// The calls on tasks and claims.

#include "policy/routing/intent.hpp"
#include "proxy/api/call.hpp"
#include "proxy/net/budgets.hpp"

namespace picket::api {
namespace {

using namespace std::chrono_literals;
using ledger::TaskCard;
using Turn = net::Budget::Turn;

std::optional<Duration> read_ttl(Input& input) {
  return input.milliseconds("ttl_ms", 1ms, std::chrono::days(30));
}

Holder read_holder(Call& call) {
  call.input.require({"task", "token"});
  return {call.caller, call.input.fence("task").value_or(FenceName{}),
          call.input.token("token").value_or(Token::none)};
}

/// Reads the texts that were too long for the ledger's thread, once there is memory for them.
Async<Checked<TaskCard>> with_texts(Call& call, Checked<TaskCard> card, Turn turn = Turn::usual) {
  constexpr std::size_t copies = 3;  // in the card, its view and the answer
  if (!card || card->texts.far_bytes() == 0) {
    co_return card;
  }
  call.room.card = co_await net::memory.cards.take(
      copies * card->texts.far_bytes(), net::while_client_waits(call.client.channel().stream()),
      turn);
  if (!call.room.card) {
    co_return Refusal(Code::overloaded, std::string(net::no_memory));
  }
  auto texts = co_await call.ledger().ask(ledger::read_texts, *card);
  if (!texts) {
    co_return texts.error();
  }
  card->texts = std::move(*texts);
  co_return card;
}

Answer add(Call& call) {
  Input& input = call.input;
  input.require({"task"});
  const NewTask request{.caller = call.caller,
                        .name = input.fence("task").value_or(FenceName{}),
                        .pool = input.name("pool", max_label_bytes).value_or("default"),
                        .max_claims = input.integer("max_claims", 1, 1'000'000'000),
                        .payload = input.json("payload")};
  auto added = co_await call.ask(ledger::add_task, request);
  if (!added) {
    co_return added.error();
  }
  const auto card = co_await with_texts(call, std::move(added->card));
  co_return answer_with(card, View{call.caller}, added->is_new ? 201 : 200);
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
  call.room = {};  // thousands may wait, and for hours
  auto card = co_await call.ask(ledger::claim, claimant, patience);
  if (!card && card.error().code == Code::not_found) {
    co_return Response{.head = {.status = 204}};
  }
  card = co_await with_texts(call, std::move(card));
  if (card && card->fence.as_task().is_finished()) {
    co_return refuse_finished(card->fence).with("result", raw(card->texts.result));
  }
  co_return answer_with(card, claim_view, 201);
}

Answer renew(Call& call) {
  const Renewal renewal{read_holder(call), read_ttl(call.input)};
  auto card = co_await call.ask(ledger::renew, renewal);
  card = co_await with_texts(call, std::move(card), Turn::urgent);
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
  auto card = co_await call.ask(ledger::end_claim, ending);
  card = co_await with_texts(call, std::move(card), Turn::urgent);
  co_return answer_with(card, View{call.caller});
}

Answer reopen(Call& call) {
  call.input.require({"task", "note"});
  const Reopening reopening{call.caller, call.input.fence("task").value_or(FenceName{}),
                            call.input.text("note", max_note_bytes).value_or("")};
  auto card = co_await call.ask(ledger::reopen, reopening);
  card = co_await with_texts(call, std::move(card));
  co_return answer_with(card, View{call.caller});
}

Answer list(Call& call) {
  const ledger::TaskFilter filter{call.names("task"), call.input.name("pool", max_label_bytes),
                                  call.input.word<TaskState>("state")};
  return call.show(ledger::list_tasks, filter);
}

}  // namespace

std::vector<Endpoint> task_endpoints() {
  return {
      {"POST", "/v1/claims", Audience::workers, claim},
      {"POST", "/v1/claims/renew", Audience::workers, renew},
      {"POST", "/v1/claims/release", Audience::workers, end<Lease::released>},
      {"POST", "/v1/claims/complete", Audience::workers, end<Lease::completed>},
      {"POST", "/v1/tasks", Audience::workers, add},
      {"POST", "/v1/tasks/reopen", Audience::operators, reopen},
      {"GET", "/v1/tasks", Audience::workers, list, Weight::page},
  };
}

}  // namespace picket::api
