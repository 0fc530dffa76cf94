// The calls on claims.

#include "policy/routing/intent.hpp"
#include "policy/routing/rerun.hpp"
#include "proxy/api/call.hpp"
#include "proxy/ledger/commands/reruns.hpp"
#include "proxy/ledger/queries/summary.hpp"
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

/// The latest writes of a task that has been claimed before.
Async<Checked<std::vector<Operation>>> earlier_writes(Call& call, const Fence& task) {
  constexpr std::size_t room_for_writes = 512 * kib;
  if (task.as_task().claim_count <= 1 || task.as_task().is_finished()) {
    co_return std::vector<Operation>();
  }
  const auto has_any = co_await call.ledger().ask(ledger::has_writes, task.name);
  if (has_any && !*has_any) {
    co_return std::vector<Operation>();
  }
  const net::IsWanted is_wanted = net::while_client_waits(call.stream());
  call.room.work = co_await net::memory.work.take(room_for_writes, is_wanted);
  if (!call.room.work) {
    co_return refuse_for_memory();
  }
  const ledger::TaskName name{call.caller, task.name};
  co_return co_await call.ledger().ask(ledger::list_writes, name);
}

Answer claim(Call& call) {
  // Its writes would be refused here, and it would count against the task's max_claims.
  if (net::Loop::current().is_stopping()) {
    co_return refuse_while_stopping();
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
  if (!card) {
    co_return card.error();
  }
  if (card->is_takeover) {
    call.services.metrics.count_takeover();
  }
  const auto writes = co_await earlier_writes(call, card->fence);
  if (!writes) {
    co_return writes.error();
  }
  card = co_await with_texts(call, std::move(card));
  if (card && card->fence.as_task().is_finished()) {
    co_return refuse_finished(card->fence).with("result", raw(card->texts.result));
  }
  const auto view = [&](const TaskCard& granted) {
    Json json = claim_view(granted);
    json["checkpoint"] = raw(granted.texts.checkpoint);
    json["steps_round"] = granted.fence.as_task().memory.steps_round;
    json["operations"] = list_of(*writes, View{call.caller});
    return json;
  };
  co_return answer_with(card, view, 201);
}

Answer renew(Call& call) {
  const Renewal renewal{read_holder(call), read_ttl(call.input), call.input.json("checkpoint"),
                        call.input.operations("heard", most_heard)};
  auto card = co_await call.ask(ledger::renew, renewal);
  if (card) {
    card->texts.far_checkpoint = 0;  // its holder has it
  }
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
    ending.terms = {.delay = call.input.milliseconds("delay_ms", {}, max_delay),
                    .fails = call.input.boolean("fail").value_or(false),
                    .counts = call.input.boolean("count").value_or(true)};
    ending.forgets_steps = call.input.boolean("forget_steps").value_or(false);
  }
  ending.unless_in_doubt = call.input.boolean("unless_in_doubt").value_or(false);
  // Before the release, as the next claim may come with it.
  for (bool has_more = !ending.error.empty(); has_more;) {
    const auto dropped = co_await call.ask(ledger::drop_unused_reads, ending.holder);
    if (!dropped) {
      co_return dropped.error();
    }
    has_more = *dropped;
  }
  auto card = co_await call.ask(ledger::end_claim, ending);
  if (How == Lease::completed || ending.forgets_steps) {
    co_await drop_forgotten_reads(call, card);
  }
  card = co_await with_texts(call, std::move(card), Turn::urgent);
  co_return answer_with(card, View{call.caller});
}

}  // namespace

Async<Checked<TaskCard>> with_texts(Call& call, Checked<TaskCard> card, Turn turn) {
  constexpr std::size_t copies = 3;  // in the card, its view and the answer
  if (!card || card->texts.far_bytes() == 0) {
    co_return card;
  }
  call.room.card = co_await net::memory.cards.take(copies * card->texts.far_bytes(),
                                                   net::while_client_waits(call.stream()), turn);
  if (!call.room.card) {
    co_return refuse_for_memory();
  }
  auto texts = co_await call.ledger().ask(ledger::read_texts, *card);
  if (!texts) {
    co_return texts.error();
  }
  card->texts = std::move(*texts);
  co_return card;
}

Async<> drop_forgotten_reads(Call& call, const Checked<TaskCard>& card) {
  for (bool has_more = card && card->fence.as_task().memory.has_reads; has_more;) {
    const auto dropped = co_await call.ledger().ask(ledger::drop_forgotten_reads, card->fence.name);
    has_more = dropped && *dropped;
  }
}

std::vector<Endpoint> claim_endpoints() {
  return {
      {"POST", "/v1/claims", Audience::workers, claim},
      {"POST", "/v1/claims/renew", Audience::workers, renew},
      {"POST", "/v1/claims/release", Audience::workers, end<Lease::released>},
      {"POST", "/v1/claims/complete", Audience::workers, end<Lease::completed>},
  };
}

}  // namespace picket::api
