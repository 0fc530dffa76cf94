// The verbs of tasks and claims.

#include <algorithm>
#include <utility>
#include <vector>

#include "policy/state/doubt.hpp"
#include "policy/state/reads.hpp"
#include "policy/state/resolution.hpp"
#include "policy/state/tasks.hpp"
#include "tests/support/transcript_wording.hpp"

namespace picket::test::transcript {
namespace {

/// add TASK... [pool=] [max_claims=] [payload=] [priority=] [delay=] [backoff=] [parent= token=]
std::string add(Scene& scene, Words& words) {
  NewTask task{.caller = caller_of(scene, words),
               .pool = words.option("pool").value_or("default"),
               .payload = words.option("payload"),
               .priority = std::stoll(words.option("priority").value_or("0")),
               .delay = words.duration("delay").value_or(Duration{}),
               .backoff = words.duration("backoff").value_or(Duration{})};
  if (const auto most = words.option("max_claims")) {
    task.max_claims = std::stoll(*most);
  }
  if (const auto parent = words.option("parent")) {
    task.parent.emplace(
        Holder{task.caller, {*parent}, Token{std::stoll(words.option("token").value_or("0"))}});
  }
  std::vector<NewTask> tasks;
  std::vector<std::int64_t> sequences;
  while (!words.plain.empty()) {
    tasks.emplace_back(task).name = {words.next()};
    sequences.push_back(scene.ledger.context.last.task + std::ssize(tasks));
  }
  const Views views = [&](const FenceName& name) { return scene.ledger.view(name); };
  return carry_out(scene, add_tasks(tasks, views, sequences, scene.ledger.context),
                   [&](std::size_t added) -> std::string {
                     if (tasks.size() > 1) {
                       return fmt::format("added {}", added);
                     }
                     return added > 0 ? "ok" : "no change";
                   });
}

std::string claim_of(Scene& scene, const Claimant& claimant, const FenceName& task) {
  const std::string token = fmt::format("token {}", number(scene.ledger.fences.at(task).token));
  return claimant.task ? token : task.text + ", " + token;
}

std::string claim_named(Scene& scene, const Claimant& claimant, const FenceName& task) {
  const auto ruling = claim_task(claimant, scene.ledger.view(task), scene.ledger.context);
  return carry_out(scene, ruling,
                   [&](Done /*nothing*/) { return claim_of(scene, claimant, task); });
}

std::string claim_from_pool(Scene& scene, const Claimant& claimant) {
  MemoryLedger& ledger = scene.ledger;
  std::set<Standing> line;
  for (const auto& [name, fence] : ledger.fences) {
    const auto standing = standing_of(*ledger.view(name).fence);
    if (standing && fence.as_task().pool == claimant.pool && claimant.caller.may_see(name.text)) {
      line.insert(*standing);
    }
  }
  return line.empty() ? words_for(wait_for_pool(claimant, ledger.context), ledger.context.now)
                      : claim_named(scene, claimant, line.begin()->task);
}

/// claim TASK|pool= [owner=] [ttl=] [key=]
std::string claim(Scene& scene, Words& words) {
  MemoryLedger& ledger = scene.ledger;
  Claimant claimant{.caller = caller_of(scene, words),
                    .pool = words.option("pool").value_or(""),
                    .owner = words.option("owner").value_or("ann"),
                    .ttl = words.duration("ttl").value_or(std::chrono::seconds(30))};
  if (claimant.pool.empty()) {
    claimant.task = FenceName{words.next()};
  }
  if (const auto key = words.option("key")) {
    claimant.key = Key{*key};
    if (const auto kept = ledger.receipts.find(std::string(receipt_key(claimant).view()));
        kept != ledger.receipts.end()) {
      const Receipt& receipt = kept->second;
      const auto refusal =
          check_receipt(claimant, receipt, ledger.view(receipt.task), ledger.context.now);
      return refusal ? words_for(*refusal) : claim_of(scene, claimant, receipt.task) + " again";
    }
  }
  return claimant.task ? claim_named(scene, claimant, *claimant.task)
                       : claim_from_pool(scene, claimant);
}

Holder next_holder(Scene& scene, Words& words) {
  return {caller_of(scene, words), {words.next()}, next_token(words)};
}

/// renew TASK TOKEN [ttl=] [checkpoint=] [heard=ID,...]
std::string renew(Scene& scene, Words& words) {
  Renewal renewal{next_holder(scene, words), words.duration("ttl"), words.option("checkpoint")};
  const std::string heard = words.option("heard").value_or("op_0");
  for (const std::string_view id : split(heard, ',')) {
    renewal.heard.push_back(parse_operation_id(id).value_or(OperationId::none));
  }
  const FenceView view = scene.ledger.view(renewal.holder.task);
  return carry_out(scene, renew_claim(renewal, view, scene.ledger.context, scene.ledger));
}

/// release TASK TOKEN [error=] [delay=] [fail=true] [count=false]; complete TASK TOKEN [result=]
/// Both take forget=true and sure=true.
template <Lease How>
std::string finish(Scene& scene, Words& words) {
  const Ending ending{
      next_holder(scene, words),
      How,
      words.option("error").value_or(""),
      words.option("result"),
      {words.duration("delay"), words.option("fail") == "true", words.option("count") != "false"},
      words.option("forget") == "true",
      words.option("sure") == "true"};
  MemoryLedger& ledger = scene.ledger;
  const FenceName& task = ending.holder.task;
  if (!ending.error.empty()) {
    ledger.apply(
        drop_unused_reads(ending.holder, ledger.view(task), ledger, ledger.context.now).changes);
  }
  return carry_out(scene, end_claim(ending, ledger.view(task), ledger.context, ledger));
}

TaskOrder next_order(Scene& scene, Words& words) {
  return {caller_of(scene, words),
          {words.next()},
          words.option("note").value_or(""),
          words.option("forget") == "true"};
}

/// reopen TASK [note=] [forget=true]
std::string reopen(Scene& scene, Words& words) {
  const TaskOrder order = next_order(scene, words);
  MemoryLedger& ledger = scene.ledger;
  return carry_out(scene, reopen_task(order, ledger.view(order.task), ledger.context, ledger));
}

/// cancel TASK [note=]
std::string cancel(Scene& scene, Words& words) {
  const TaskOrder order = next_order(scene, words);
  return carry_out(scene, cancel_task(order, scene.ledger.view(order.task), scene.ledger.context));
}

/// await TASK
std::string await(Scene& scene, Words& words) {
  return carry_out(scene, await_task(scene.ledger.view({words.next()})));
}

/// doubts TASK: what its latest claim is in doubt about, and its stuck claims in a row.
std::string show_doubts(Scene& scene, Words& words) {
  const Fence& fence = *scene.ledger.view({words.next()}).fence;
  const Task& task = fence.as_task();
  std::string text;
  for (const OperationId id : in_doubt(fence)) {
    add_word(text, to_string(id));
  }
  text = text.empty() ? "none" : text;
  add_fact(text, "stuck", task.stuck.claims > 0 ? std::to_string(task.stuck.claims) : "");
  for (const OperationId id : task.stuck.operations) {
    add_fact(text, "blocked_by", task.stuck.blocks() ? to_string(id) : "");
  }
  return text;
}

/// task TASK: its state, and what else it has.
std::string show_task(Scene& scene, Words& words) {
  MemoryLedger& ledger = scene.ledger;
  const FenceView view = ledger.view({words.next()});
  if (view.task() == nullptr) {
    return "none";
  }
  const Task& task = *view.task();
  std::string text(spell(task.state));
  if (task.state == TaskState::claimed) {
    text += fmt::format(" by {} for {}", task.claim.owner,
                        format_duration(task.claim.expires_at - ledger.context.now));
  }
  add_fact(text, "claims", std::to_string(task.claim_count));
  add_fact(text, "error", task.error);
  add_fact(text, "payload", ledger.payloads[view.name]);
  add_fact(text, "result", ledger.results[view.name]);
  add_fact(text, "checkpoint", ledger.checkpoints[view.name]);
  if (task.delayed_until > ledger.context.now) {
    add_fact(text, "delay", format_duration(task.delayed_until - ledger.context.now));
  }
  for (const auto& [id, operation] : ledger.operations) {
    if (std::ranges::count(view.holds, id, &Hold::operation) > 0 ||
        std::ranges::binary_search(doubts_of(operation), view.name)) {
      add_fact(text, "unresolved", to_string(id));
    }
  }
  return text;
}

}  // namespace

const std::map<std::string_view, Verb>& task_verbs() {
  static const std::map<std::string_view, Verb> table{
      {"add", add},
      {"claim", claim},
      {"renew", renew},
      {"release", finish<Lease::released>},
      {"complete", finish<Lease::completed>},
      {"reopen", reopen},
      {"cancel", cancel},
      {"await", await},
      {"doubts", show_doubts},
      {"task", show_task},
  };
  return table;
}

}  // namespace picket::test::transcript
