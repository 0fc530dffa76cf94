#include "proxy/ledger/engine/engine.hpp"

#include <fmt/core.h>

#include "policy/base/units.hpp"
#include "policy/state/restore.hpp"
#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/ledger/engine/upkeep.hpp"

namespace picket::ledger {
namespace {

using namespace std::chrono_literals;

constexpr Duration upkeep_interval = 1s;
constexpr Duration recovery_interval = 250ms;

/// The rows that one turn of upkeep may remove, besides two for each question of its batch.
constexpr std::size_t upkeep_slice = 512;

/// So many lines' heads look again at each upkeep, in case a notification was lost.
constexpr std::size_t most_polled = 128;

/// On a shared ledger, a batch takes on no more questions than this.
constexpr std::size_t most_questions = 256;
/// Once a question has lacked a lock so often, the next batch takes the whole ledger.
constexpr int most_blocked_runs = 3;

/// A batch ends early at this many bytes of responses, which it holds in memory.
constexpr std::size_t most_batch_bytes = 32 * mib;

}  // namespace

Engine::Engine(Store& store, const Limits& limits, Log log)
    : store_(store),
      limits_(limits),
      log_(std::move(log)),
      transaction_(store, limits.keep_finished) {
  note_room();
  begin_whole();
  Context& context = transaction_.context;
  if (cluster_ != nullptr) {
    context.node = cluster_->join(context.now);
  } else {
    context.node = context.last.node = NodeId{static_cast<std::int64_t>(context.last.node) + 1};
    abandon_attempts_of(transaction_, [](NodeId) { return true; });
  }
  commit();
}

void Engine::begin() {
  fetched_for_.clear();
  if (cluster_ == nullptr || std::exchange(wants_whole_ledger_, false) ||
      !transaction_.begin_beside([this](Needs& needs) { name_ready(needs); })) {
    begin_whole();
  }
  if (!group_.empty()) {
    transaction_.prefetch([this](Needs& needs) { name_group(needs); });
    group_.clear();
  }
}

void Engine::begin_whole() {
  const Header header = transaction_.begin();
  Context& context = transaction_.context;
  if (header.loss != Loss::none) {
    cluster_->lift(jump({}, {}, context.now));
  }
  if (header.loss == Loss::likely) {
    const std::string why =
        "the database has failed over or been restored, and may have lost commits";
    log_(why + "; all leases are ended, and writes pause for " + format_duration(limits_.pause));
    start_over(transaction_, why);
  }
  if (context.paused_until == never) {
    context.paused_until = after(context.now, limits_.pause);
  }
}

void Engine::commit() {
  wake_for_changes();
  for (const std::string& line : store_.reader().damage_log.take_lines()) {
    log_(line);
  }
  transaction_.commit();
  if (!notifications_.empty()) {
    cluster_->notify(std::exchange(notifications_, {}));
  }
}

void Engine::note_room() {
  const bool was_full = is_full();
  transaction_.room = store_.room();
  if (is_full() != was_full) {
    log_(was_full ? "the ledger's disk has room again"
                  : "the ledger's disk is nearly full, so nothing new is started; what has begun "
                    "can end, and expiry goes on");
  }
}

bool Engine::hear(std::span<const Topic> topics) {
  for (const Topic topic : topics) {
    wake(waiters_.take_waiting_for(topic));
  }
  return !ready_.empty();
}

Duration Engine::pause_left() const {
  const Context& context = transaction_.context;
  return std::clamp(context.paused_until, context.now, after(context.now, std::chrono::years(1))) -
         context.now;
}

bool Engine::may_send(const Ticket& ticket, Duration uptime) const {
  return cluster_ == nullptr || heartbeats_.latest().may_send(ticket.attempt.started_at, uptime);
}

Engine::Turn Engine::turn(std::span<Question* const> arrivals, Duration uptime) {
  for (Question* const question : arrivals) {
    question->arrival = ++arrivals_;
    ready_.emplace(question->arrival, question);
  }
  try {
    if (!is_working_ && uptime >= next_recovery_) {
      recover();
    }
    if (is_working_) {
      transact(uptime);
    }
  } catch (const StoreError& error) {
    fail(error.what(), uptime);
  }
  if (!is_working_) {
    refuse_everyone();
    return {std::exchange(answered_, {}), next_recovery_ - uptime};
  }
  const Time next_due = std::min(waiters_.next_due(), transaction_.work.next_task_due);
  const Duration rest = std::min(next_upkeep_ - uptime, next_due - transaction_.context.now);
  const bool has_more = !ready_.empty() || is_behind_ || wants_whole_ledger_;
  return {std::exchange(answered_, {}), has_more ? Duration{} : rest};
}

void Engine::transact(Duration uptime) {
  note_room();
  begin();
  keep_house(uptime);
  if (cluster_ == nullptr) {
    transaction_.prefetch([this](Needs& needs) {
      for (const auto& [arrival, question] : ready_) {
        needs.begin_command({});
        question->name_rows(needs);
      }
    });
  }
  // A waiter that a question wakes has arrived earlier than the questions after it, so it runs
  // first.
  for (wake_for_changes(); !ready_.empty() && may_run(*ready_.begin()->second);
       wake_for_changes()) {
    const auto first = ready_.begin();
    run(*first->second);
    ready_.erase(first);
  }
  if (is_stopping_) {
    transaction_.trail.release_notices();
  }
  commit();
  heartbeats_.confirm();
  wake(std::exchange(blocked_, {}));
}

void Engine::keep_house(Duration uptime) {
  const Time now = transaction_.context.now;
  if (cluster_ != nullptr && !heartbeats_.beat(transaction_, *cluster_, uptime)) {
    wants_whole_ledger_ = true;
  }
  wake(waiters_.take_due(now));
  const bool is_second_over = uptime >= next_upkeep_;
  if (is_second_over || is_stopping_) {
    next_upkeep_ = uptime + upkeep_interval;
    wake(waiters_.take_if(
        [this](const Question& waiter) { return is_stopping_ || waiter.is_abandoned(); }));
    wake(waiters_.take_some_heads(cluster_ != nullptr ? most_polled : 0));
  }
  if (is_second_over || transaction_.work.next_task_due <= now) {
    age_tasks(transaction_);
  }
  if (is_second_over || (is_behind_ && (ready_.empty() || arrivals_ >= next_slice_))) {
    const std::size_t slice = cluster_ != nullptr ? HeldLocks::most_locks - HeldLocks::enough_locks
                                                  : upkeep_slice + 2 * ready_.size();
    transaction_.lacking.clear();
    is_behind_ = keep_up(transaction_, limits_, slice);
    if (!transaction_.lacking.empty()) {
      wants_whole_ledger_ = true;
      next_upkeep_ = uptime;
    }
    next_slice_ = arrivals_ + std::min(slice, upkeep_slice) / 2;
  }
}

/// On a shared ledger, it first fetches for a further group of the ready if this is in none yet.
bool Engine::may_run(const Question& question) {
  if (cluster_ != nullptr && !fetched_for_.contains(&question)) {
    bool is_first_round = true;
    transaction_.prefetch([&](Needs& needs) {
      std::exchange(is_first_round, false) ? name_ready(needs) : name_group(needs);
    });
    group_.clear();
  }
  return transaction_.work.bytes() < most_batch_bytes &&
         (cluster_ == nullptr || fetched_for_.contains(&question));
}

void Engine::name_ready(Needs& needs) {
  for (const auto& [arrival, question] : ready_) {
    const std::size_t locks = transaction_.held().size() + needs.missing().locks.size();
    if (fetched_for_.size() >= most_questions || locks >= HeldLocks::enough_locks) {
      return;
    }
    if (fetched_for_.insert(question).second) {
      group_.push_back(question);
      needs.begin_command(question->lacked);
      question->name_rows(needs);
    }
  }
}

void Engine::name_group(Needs& needs) const {
  for (const Question* const question : group_) {
    needs.begin_command(question->lacked);
    question->name_rows(needs);
  }
}

void Engine::run(Question& question) {
  if (question.deadline && question.is_abandoned()) {
    answer(question);
    return;
  }
  Step step = question.run(transaction_);
  if (std::holds_alternative<Blocked>(step)) {
    std::ranges::copy(transaction_.lacking, std::back_inserter(question.lacked));
    wants_whole_ledger_ = wants_whole_ledger_ || ++question.blocked_runs >= most_blocked_runs;
    blocked_.push_back(&question);
  } else if (auto* const reason = std::get_if<Wait>(&step)) {
    wait(question, std::move(*reason));
  } else {
    answer(question);
  }
}

void Engine::wait(Question& question, Wait wait) {
  question.lacked.clear();
  question.blocked_runs = 0;
  question.refuse(std::move(wait.otherwise));
  const Time deadline =
      question.deadline.value_or(after(transaction_.context.now, question.patience));
  if (deadline <= transaction_.context.now || is_stopping_) {
    answer(question);
  } else if (waiters_.size() >= limits_.max_waiters && !question.deadline) {
    question.refuse(
        {Code::overloaded, fmt::format("{} requests are waiting already", waiters_.size())});
    answer(question);
  } else {
    question.deadline = deadline;
    wake_for_changes();  // before it is parked: it has seen its own changes
    wake(waiters_.park(question, wait));
  }
}

void Engine::answer(Question& question) {
  answered_.push_back(&question);
  wake(waiters_.leave(question));
}

void Engine::wake(const Waiters::Questions& questions) {
  for (Question* const question : questions) {
    ready_.emplace(question->arrival, question);
  }
}

void Engine::wake_for_changes() {
  const std::vector<Topic> changed = transaction_.work.take_changed();
  hear(changed);
  if (cluster_ != nullptr) {
    notifications_.insert(notifications_.end(), changed.begin(), changed.end());
  }
}

void Engine::fail(const std::string& cause, Duration uptime) {
  if (std::exchange(is_working_, false)) {
    log_("the ledger has failed, and no operation is forwarded until it is back: " + cause);
    unsent_ = transaction_.work.admitted();
  }
  transaction_.discard();
  notifications_.clear();
  group_.clear();
  wake(std::exchange(blocked_, {}));
  next_recovery_ = uptime + recovery_interval;
}

void Engine::refuse_everyone() {
  wake(waiters_.take_if([](const Question&) { return true; }));
  for (const auto& [arrival, question] : std::exchange(ready_, {})) {
    answer(*question);
  }
  for (Question* const question : answered_) {
    question->refuse({Code::ledger_unavailable, "the ledger cannot be written"});
  }
}

void Engine::recover() {
  note_room();
  store_.reopen();
  begin_whole();
  for (const Ticket& ticket : unsent_) {
    transaction_.run(report,
                     {ticket, State::not_applied, 0, "the ledger failed, so it was not sent"});
  }
  transaction_.store().put(Write::touch, {});
  commit();
  unsent_.clear();
  is_working_ = true;
  log_("the ledger is back");
}

}  // namespace picket::ledger
