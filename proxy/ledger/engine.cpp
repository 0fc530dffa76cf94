#include "proxy/ledger/engine.hpp"

#include <fmt/core.h>

#include "policy/base/units.hpp"
#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/ledger/upkeep.hpp"

namespace picket::ledger {
namespace {

using namespace std::chrono_literals;

constexpr Duration upkeep_interval = 1s;
constexpr Duration recovery_interval = 250ms;

/// The rows that one turn of upkeep may remove, besides two for each command of its batch.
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
  transaction_.join();
  if (!is_shared_) {
    abandon_attempts_of(transaction_, [](NodeId) { return true; });
  }
  commit();
}

void Engine::begin() {
  const Header header = transaction_.begin();
  may_have_missed_news_ = may_have_missed_news_ || header.is_changed_by_others;
  if (header.loss != Loss::none) {
    transaction_.jump_counters();
  }
  if (header.loss == Loss::likely) {
    const std::string why =
        "the database has failed over or been restored, and may have lost commits";
    log_(why + "; all leases are ended, and writes pause for " + format_duration(limits_.pause));
    start_over(transaction_, why);
  }
  if (transaction_.context().paused_until == never) {
    transaction_.pause_until(after(transaction_.now(), limits_.pause));
  }
}

void Engine::commit() {
  wake_for_changes();
  store_.announce(news_);
  news_.clear();
  transaction_.commit();
}

bool Engine::hear(std::span<const Topic> topics) {
  for (const Topic topic : topics) {
    wake(waiters_.take_waiting_for(topic));
  }
  return !ready_.empty();
}

bool Engine::may_send(const Ticket& ticket, Duration uptime) const {
  return !is_shared_ || presence_.pulse().may_send(ticket.attempt.started_at, uptime);
}

Engine::Turn Engine::turn(std::span<Command* const> arrivals, Duration uptime) {
  for (Command* const command : arrivals) {
    command->arrival = ++arrivals_;
    ready_.emplace(command->arrival, command);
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
  const Duration rest = std::min(next_upkeep_ - uptime, waiters_.next_due() - transaction_.now());
  return {std::exchange(answered_, {}), ready_.empty() && !is_behind_ ? rest : Duration{}};
}

void Engine::transact(Duration uptime) {
  begin();
  if (is_shared_) {
    presence_.beat(transaction_, uptime);
  }
  wake(waiters_.take_due(transaction_.now()));
  const bool is_upkeep_due =
      uptime >= next_upkeep_ || (is_behind_ && (ready_.empty() || arrivals_ >= next_slice_));
  if (is_upkeep_due || is_stopping_) {
    const bool wakes_all = std::exchange(may_have_missed_news_, false) || is_stopping_;
    wake(waiters_.take_if(
        [&](const Command& waiter) { return wakes_all || waiter.is_abandoned(); }));
  }

  Wanted wanted;
  for (const auto& [arrival, command] : ready_) {
    command->want(wanted);
  }
  transaction_.prefetch(std::move(wanted));

  if (is_upkeep_due) {
    is_behind_ = keep_up(transaction_, limits_, upkeep_slice + 2 * ready_.size());
    next_upkeep_ = uptime + upkeep_interval;
    next_slice_ = arrivals_ + upkeep_slice / 2;
  }
  // A waiter that a command wakes has arrived earlier than the commands after it, so it runs first.
  for (wake_for_changes(); !ready_.empty() && transaction_.response_bytes() < most_batch_bytes;
       wake_for_changes()) {
    const auto first = ready_.begin();
    run(*first->second);
    ready_.erase(first);
  }
  if (is_stopping_) {
    transaction_.write_notices();
  }
  commit();
  presence_.confirm();
}

void Engine::run(Command& command) {
  if (command.deadline && command.is_abandoned()) {
    answer(command);
    return;
  }
  std::optional<Wait> wait = command.run(transaction_);
  if (!wait) {
    answer(command);
    return;
  }
  command.refuse(std::move(wait->otherwise));
  const Time deadline = command.deadline.value_or(after(transaction_.now(), command.patience));
  if (deadline <= transaction_.now() || is_stopping_) {
    answer(command);
  } else if (waiters_.size() >= limits_.max_waiters && !command.deadline) {
    command.refuse(
        {Code::overloaded, fmt::format("{} requests are waiting already", waiters_.size())});
    answer(command);
  } else {
    command.deadline = deadline;
    wake_for_changes();  // before it is parked: it has seen its own changes
    waiters_.park(command, std::move(*wait));
  }
}

void Engine::answer(Command& command) {
  answered_.push_back(&command);
  wake(waiters_.take_next_after(command));
}

void Engine::wake(const Waiters::Commands& commands) {
  for (Command* const command : commands) {
    ready_.emplace(command->arrival, command);
  }
}

void Engine::wake_for_changes() {
  const std::vector<Topic> changed = transaction_.take_changed();
  hear(changed);
  if (is_shared_) {
    news_.insert(news_.end(), changed.begin(), changed.end());
  }
}

void Engine::fail(const std::string& cause, Duration uptime) {
  if (std::exchange(is_working_, false)) {
    log_("the ledger has failed, and no operation is forwarded until it is back: " + cause);
    unsent_ = transaction_.admitted();
  }
  transaction_.discard();
  news_.clear();
  next_recovery_ = uptime + recovery_interval;
}

void Engine::refuse_everyone() {
  wake(waiters_.take_if([](const Command&) { return true; }));
  for (const auto& [arrival, command] : std::exchange(ready_, {})) {
    answer(*command);
  }
  for (Command* const command : answered_) {
    command->refuse({Code::ledger_unavailable, "the ledger cannot be written"});
  }
}

void Engine::recover() {
  store_.reopen();
  begin();
  for (const Ticket& ticket : unsent_) {
    report(transaction_, {ticket, State::not_applied, 0, "the ledger failed, so it was not sent"});
  }
  transaction_.sql().execute("UPDATE ledger SET clock = clock + 1");  // proves that it takes writes
  commit();
  unsent_.clear();
  is_working_ = true;
  log_("the ledger is back");
}

}  // namespace picket::ledger
