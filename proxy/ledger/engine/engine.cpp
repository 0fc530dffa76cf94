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

/// A batch ends early at this many bytes of responses, which it holds in memory.
constexpr std::size_t most_batch_bytes = 32 * mib;

}  // namespace

Engine::Engine(Store& store, const Limits& limits, Log log)
    : store_(store),
      limits_(limits),
      log_(std::move(log)),
      transaction_(store, limits.keep_finished) {
  begin();
  Context& context = transaction_.context;
  context.node = context.last.node = NodeId{static_cast<std::int64_t>(context.last.node) + 1};
  if (cluster_ == nullptr) {
    abandon_attempts_of(transaction_, [](NodeId) { return true; });
  }
  commit();
}

void Engine::begin() {
  const Header header = transaction_.begin();
  Context& context = transaction_.context;
  may_have_missed_notifications_ = may_have_missed_notifications_ || header.is_changed_by_others;
  if (header.loss != Loss::none) {
    context.last = jump(context.last, {}, context.now);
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
  if (cluster_ != nullptr) {
    cluster_->notify(std::exchange(notifications_, {}));
  }
  for (const std::string& line : store_.reader().damage_log.take_lines()) {
    log_(line);
  }
  transaction_.commit();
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
  const Duration rest =
      std::min(next_upkeep_ - uptime, waiters_.next_due() - transaction_.context.now);
  return {std::exchange(answered_, {}), ready_.empty() && !is_behind_ ? rest : Duration{}};
}

void Engine::transact(Duration uptime) {
  begin();
  if (cluster_ != nullptr) {
    heartbeats_.beat(transaction_, *cluster_, uptime);
  }
  wake(waiters_.take_due(transaction_.context.now));
  const bool is_upkeep_due =
      uptime >= next_upkeep_ || (is_behind_ && (ready_.empty() || arrivals_ >= next_slice_));
  if (is_upkeep_due || is_stopping_) {
    const bool wakes_all = std::exchange(may_have_missed_notifications_, false) || is_stopping_;
    wake(waiters_.take_if(
        [&](const Question& waiter) { return wakes_all || waiter.is_abandoned(); }));
  }

  transaction_.prefetch([this](Needs& needs) {
    for (const auto& [arrival, question] : ready_) {
      question->name_rows(needs);
    }
  });
  if (is_upkeep_due) {
    is_behind_ = keep_up(transaction_, limits_, upkeep_slice + 2 * ready_.size());
    next_upkeep_ = uptime + upkeep_interval;
    next_slice_ = arrivals_ + upkeep_slice / 2;
  }
  // A waiter that a question wakes has arrived earlier than the questions after it, so it runs
  // first.
  for (wake_for_changes(); !ready_.empty() && transaction_.response_bytes() < most_batch_bytes;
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
}

void Engine::run(Question& question) {
  if (question.deadline && question.is_abandoned()) {
    answer(question);
    return;
  }
  std::optional<Wait> wait = question.run(transaction_);
  if (!wait) {
    answer(question);
    return;
  }
  question.refuse(std::move(wait->otherwise));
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
    waiters_.park(question, std::move(*wait));
  }
}

void Engine::answer(Question& question) {
  answered_.push_back(&question);
  wake(waiters_.take_next_after(question));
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
  store_.reopen();
  begin();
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
