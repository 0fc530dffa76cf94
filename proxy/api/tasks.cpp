// The calls on tasks.

#include <limits>

#include "proxy/api/call.hpp"
#include "proxy/api/new_task.hpp"
#include "proxy/ledger/queries/summary.hpp"
#include "proxy/services/slices.hpp"

namespace picket::api {
namespace {

using namespace std::chrono_literals;

std::optional<Holder> read_parent(Input& input, const Caller& caller) {
  if (!input.has("parent") && !input.has("token")) {
    return std::nullopt;
  }
  input.require({"parent", "token"});
  return Holder{caller, input.fence("parent").value_or(FenceName{}),
                input.token("token").value_or(Token::none)};
}

Answer add_many(Call& call) {
  const std::optional<Holder> parent = read_parent(call.input, call.caller);
  std::vector<NewTask> tasks;
  for (Input& fields : call.input.objects("tasks", most_tasks_added)) {
    NewTask& task = tasks.emplace_back(read_new_task(fields, call.caller));
    if (parent && task.parent) {
      fields.fail("parent", "is given for the whole call already");
    } else if (parent) {
      task.parent.emplace(*parent);
    }
    call.input.absorb(fields);
  }
  const auto added = co_await call.ask(ledger::add_tasks, tasks);
  co_return answer_with(added, [&](std::size_t count) {
    return Json{{"added", count}, {"existing", tasks.size() - count}};
  });
}

Answer add_one(Call& call) {
  const NewTask request = read_new_task(call.input, call.caller);
  auto added = co_await call.ask(ledger::add_task, request);
  if (!added) {
    co_return added.error();
  }
  const auto card = co_await with_texts(call, std::move(added->card));
  co_return answer_with(card, View{call.caller}, added->is_new ? 201 : 200);
}

Answer add(Call& call) { return call.input.has("tasks") ? add_many(call) : add_one(call); }

/// Reads `task`, `prefix` and `pool`. An empty one is none.
ledger::TaskFilter read_task_filter(Call& call) {
  Input& input = call.input;
  input.ignore_empty({"task", "pool", "state"});
  return {.names = {.caller = call.caller,
                    .name = input.fence("task"),
                    .prefix = input.text("prefix", FenceName::max_bytes).value_or("")},
          .pool = input.name("pool", max_label_bytes)};
}

std::string read_note(Call& call, const ledger::TaskFilter& filter) {
  if (!filter.names.name && filter.names.prefix.empty() && !filter.pool) {
    call.input.fail("task", R"(or the field "prefix" or "pool" must say which tasks are meant)");
  }
  call.input.require({"note"});
  return call.input.text("note", max_note_bytes).value_or("");
}

using TaskCommand = ledger::Command<std::size_t, ledger::TaskOrders>;

Async<std::optional<Refusal>> give_orders(Call& call, TaskCommand command,
                                          ledger::TaskOrders orders, std::size_t& count) {
  const auto changed = co_await call.ask(command, orders);
  count += changed ? *changed : 0;
  co_return changed ? std::nullopt : std::optional(changed.error());
}

/// Gives the order for each task that matches, a slice at a time, and counts those that change.
Async<Checked<std::size_t>> order_each(Call& call, TaskCommand command, ledger::TaskFilter filter,
                                       std::string note, bool forgets_steps = false) {
  std::size_t count = 0;
  filter.names.limit = slice_rows;
  const auto find = [&](const std::string& after) {
    filter.names.after = after;
    return call.ask(ledger::name_tasks, filter);
  };
  const auto order = [&](std::vector<FenceName>& tasks) {
    return give_orders(call, command,
                       {call.caller, std::move(tasks), filter.group, note, forgets_steps}, count);
  };
  const auto refusal = co_await each_page(&call.stream(), find, order);
  co_return refusal ? Checked<std::size_t>(*refusal) : count;
}

Answer reopen(Call& call) {
  ledger::TaskFilter filter = read_task_filter(call);
  const std::string note = read_note(call, filter);
  const auto group = call.input.word<TaskGroup>("state");
  const bool forgets_steps = call.input.boolean("forget_steps").value_or(false);
  if (!filter.names.name) {
    filter.group = group.value_or(TaskGroup::failed);
    const auto count = co_await order_each(call, ledger::reopen_tasks, filter, note, forgets_steps);
    co_return answer_with(count, [](std::size_t all) { return Json{{"reopened", all}}; });
  }
  if (group || filter.pool || !filter.names.prefix.empty()) {
    call.input.fail("task", R"(cannot go with "prefix", "pool" or "state")");
  }
  const TaskOrder order{call.caller, *filter.names.name, note, forgets_steps};
  auto card = co_await call.ask(ledger::reopen, order);
  if (forgets_steps) {
    co_await drop_forgotten_reads(call, card);
  }
  card = co_await with_texts(call, std::move(card));
  co_return answer_with(card, View{call.caller});
}

Answer cancel(Call& call) {
  // Until its own turn has come, a task can add others among those that were passed.
  constexpr int most_passes = 4;
  ledger::TaskFilter filter = read_task_filter(call);
  const std::string note = read_note(call, filter);
  filter.is_unfinished = true;
  std::size_t cancelled = 0;
  for (int pass = 0; pass < most_passes; ++pass) {
    const auto count = co_await order_each(call, ledger::cancel_tasks, filter, note);
    if (!count) {
      co_return count.error();
    }
    cancelled += *count;
    if (*count == 0 || filter.names.name) {
      break;
    }
  }
  const Json answer = {{"cancelled", cancelled}};
  co_return json_response(200, answer);
}

Json summary_view(const ledger::Summary& summary) { return counts_view(summary.counts); }

/// It waits for one unfinished task after another, so it costs nothing while none finishes.
Answer summarize(Call& call) {
  ledger::SummaryFilter filter{read_task_filter(call)};
  ledger::Patience patience = call.patience();
  const net::Instant deadline = net::Clock::now() + patience.span;
  filter.is_only_at_rest = patience.span > Duration{};
  for (Duration pause{};; pause = std::min<Duration>(2 * pause + 1ms, 100ms)) {
    const auto summary = co_await call.ask(ledger::summarize, filter);
    if (!summary || !summary->unfinished) {
      co_return answer_with(summary, summary_view);
    }
    const net::Timeout breather{.span = pause, .grace = {}};
    co_await net::sleep(breather);
    patience.span = std::chrono::ceil<Duration>(deadline - net::Clock::now());
    const auto ended = co_await call.ask(ledger::await_task, *summary->unfinished, patience);
    if (!ended && ended.error().code != Code::task_held) {
      co_return ended.error();
    }
    filter.is_only_at_rest = ended && patience.span > Duration{} &&
                             !patience.client->has_peer_left() &&
                             !net::Loop::current().is_stopping();
  }
}

Answer list_tasks(Call& call) {
  call.input.ignore_empty({"pool", "state"});
  const ledger::TaskFilter filter{call.names("task"), call.input.name("pool", max_label_bytes),
                                  call.input.word<TaskGroup>("state")};
  return call.show(ledger::list_tasks, filter);
}

}  // namespace

NewTask read_new_task(Input& input, const Caller& caller) {
  using Priority = std::numeric_limits<std::int32_t>;
  input.require({"task"});
  return {.caller = caller,
          .name = input.fence("task").value_or(FenceName{}),
          .pool = input.name("pool", max_label_bytes).value_or("default"),
          .max_claims = input.integer("max_claims", 1, 1'000'000'000),
          .payload = input.json("payload"),
          .priority = input.integer("priority", Priority::min(), Priority::max()).value_or(0),
          .delay = input.milliseconds("delay_ms", {}, max_delay).value_or(Duration{}),
          .backoff = input.milliseconds("backoff_ms", {}, max_delay).value_or(Duration{}),
          .parent = read_parent(input, caller)};
}

std::vector<Endpoint> task_endpoints() {
  return {
      {"POST", "/v1/tasks", Audience::workers, add},
      {"POST", "/v1/tasks/reopen", Audience::operators, reopen},
      {"POST", "/v1/tasks/cancel", Audience::operators, cancel},
      {"GET", "/v1/tasks", Audience::workers, list_tasks, Weight::page},
      {"GET", "/v1/tasks/summary", Audience::workers, summarize},
  };
}

}  // namespace picket::api
