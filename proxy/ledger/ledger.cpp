#include "proxy/ledger/ledger.hpp"

#include <map>

#include "proxy/net/clocks.hpp"

namespace picket::ledger {

template <class Asking>
void Ledger::deliver(const std::vector<Asking*>& answered) {
  std::map<net::Loop*, std::vector<Latch*>> by_loop;
  for (const Asking* const question : answered) {
    auto& reply = *static_cast<Reply*>(question->asker);
    by_loop[reply.loop].push_back(&reply.latch);
  }
  for (auto& [loop, latches] : by_loop) {
    loop->post([ready = std::move(latches)] {
      for (Latch* const latch : ready) {
        latch->open();
      }
    });
  }
}

Ledger::Ledger(std::unique_ptr<Store> store, const Limits& limits, Log log)
    : store_(std::move(store)),
      engine_(*store_, limits, log),
      row_reader_(ReaderThread::For::rows, snapshots_, limits.keep_finished, log,
                  deliver<PendingQuery>),
      list_reader_(ReaderThread::For::lists, snapshots_, limits.keep_finished, std::move(log),
                   deliver<PendingQuery>),
      thread_([this] { serve(); }) {
  if (Cluster* const cluster = store_->cluster()) {
    cluster->listen([this](const std::vector<Topic>& topics) { hear(topics); });
  }
}

Ledger::~Ledger() {
  if (Cluster* const cluster = store_->cluster()) {
    cluster->listen(nullptr);
  }
  {
    const std::scoped_lock lock(mutex_);
    should_end_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

void Ledger::submit(Question& question, Reply& reply) {
  constexpr std::size_t worthwhile_batch = 16;
  question.asker = &reply;
  std::unique_lock lock(mutex_);
  arrivals_.push_back(&question);
  const std::size_t gathered = arrivals_.size();
  lock.unlock();
  if (gathered == 1) {
    // Once the loop has read what else is ready, so that it shares one waking and one commit.
    reply.loop->post([this] { has_work_.notify_one(); });
  } else if (gathered == worthwhile_batch) {
    has_work_.notify_one();  // so that the two threads work side by side
  }
}

// While the ledger is down, it is the engine that says so.
bool Ledger::must_catch_up(Subject subject) const {
  const bool is_in_tables = subject == Subject::rows || subject == Subject::lists ||
                            ((subject == Subject::operations || subject == Subject::writes) &&
                             store_->cluster() != nullptr);
  return !is_in_tables || !is_working_;
}

void Ledger::hear(const std::vector<Topic>& topics) {
  constexpr std::size_t most_heard = 65'536;  // the engine's poll makes up for the rest
  {
    const std::scoped_lock lock(mutex_);
    if (heard_.size() < most_heard) {
      heard_.insert(heard_.end(), topics.begin(), topics.end());
    }
  }
  has_work_.notify_one();
}

bool Ledger::may_send(const Ticket& ticket) const {
  return engine_.may_send(ticket, net::time_since_boot());
}

Duration Ledger::pause_left() const {
  return std::max(std::chrono::floor<Duration>(paused_until_.load() - net::Clock::now()),
                  Duration{});
}

void Ledger::stop_waiting() {
  {
    const std::scoped_lock lock(mutex_);
    should_stop_waiting_ = true;
  }
  has_work_.notify_one();
}

telemetry::Histogram Ledger::commit_times() {
  const std::scoped_lock lock(mutex_);
  return commit_times_;
}

void Ledger::serve() {
  net::Instant next_turn = net::Clock::now();
  std::vector<Question*> batch;
  for (bool is_last = false; !is_last;) {
    {
      std::unique_lock lock(mutex_);
      has_work_.wait_until(lock, next_turn, [this] {
        return !arrivals_.empty() || !heard_.empty() || should_stop_waiting_ || should_end_;
      });
      batch.swap(arrivals_);
      is_last = should_end_;
      if (std::exchange(should_stop_waiting_, false) || is_last) {
        engine_.stop_waiting();
      } else if (!engine_.hear(std::exchange(heard_, {})) && batch.empty() &&
                 net::Clock::now() < next_turn) {
        continue;
      }
    }
    const net::Instant now = net::Clock::now();
    const Engine::Turn turn = engine_.turn(batch, net::time_since_boot());
    if (!batch.empty()) {
      const std::scoped_lock lock(mutex_);
      commit_times_.add(std::chrono::ceil<std::chrono::microseconds>(net::Clock::now() - now));
    }
    batch.clear();
    next_turn = now + turn.rest;
    is_working_ = engine_.is_working();
    is_full_ = engine_.is_full();
    waiters_ = engine_.waiters();
    paused_until_ = now + engine_.pause_left();
    deliver(turn.answered);
    engine_.work_ahead();
  }
}

}  // namespace picket::ledger
