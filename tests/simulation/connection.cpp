#include "tests/simulation/connection.hpp"

namespace picket::simulation {
namespace {

using ledger::Lock;

constexpr Topic whole_ledger{0};

}  // namespace

Connection::Connection(World& world, Server& server) : Link(world), server_(server) {
  server_.listeners.emplace_back();
}

void Connection::attach() {
  is_detached_ = false;
  reopen();
}

void Connection::detach() {
  is_detached_ = true;
  is_doomed_ = false;
}

void Connection::reopen() {
  hang_up();
  is_broken_ = false;
  check();
}

// Transactions.

ledger::Header Connection::begin() {
  start(true, {});
  return header();
}

void Connection::begin_beside(std::span<const Lock> locks) { start(false, locks); }

void Connection::start(bool is_whole, std::span<const Lock> locks) {
  note_begin();
  pipeline_.emplace_back([this, is_whole] {
    session_ = server_.begin();
    if (world_.plant == Plant::early_tokens) {
      early_tokens_ = {++server_.last(Sequence::token), ++server_.last(Sequence::token)};
      const Duration stall = world_.mishap() ? world_.up_to(2s) : 0s;  // before its locks
      world_.disturb(stall);
      world_.sleep(stall);
    }
    wait_for({whole_ledger, is_whole});
  });
  for (const Lock lock : locks) {
    pipeline_.emplace_back([this, lock] { wait_for(as_planted(lock)); });
  }
  pipeline_.emplace_back([this] {
    header_ = server_.header();
    if (server_.locks.has_other_runner(known(session_))) {
      world_.reach(Rare::overlap);
    }
  });
}

ledger::Header Connection::header() {
  finish();
  return header_;
}

void Connection::commit(const ledger::Header& header) {
  pipeline_.emplace_back([&] {
    commit_by([&] { server_.commit(known(session_), header); });
    session_.reset();
  });
  finish();
  weakened_.clear();
}

void Connection::roll_back() {
  pipeline_.emplace_back([this] {
    server_.end(known(session_));
    session_.reset();
  });
  finish();
}

// Locks and sequences.

void Connection::wait_for(Lock lock) {
  const SessionId session = known(session_);
  const Condition is_granted = [&] { return server_.locks.is_granted(session, lock); };
  server_.locks.request(session, lock);
  if (is_granted()) {
    return;
  }
  world_.note("node {} waits for a lock", number_);
  world_.reach(Rare::lock_wait);
  if (!server_.locks.has_other_runner(session)) {
    world_.breach("deadlock", "each transaction waits for another");
  }
  if (!world_.wait(Server::lock_timeout, is_granted)) {
    server_.end(session);
    fail("timeout of a lock");
  }
}

void Connection::try_lock(std::span<const Lock> locks, std::vector<Topic>& busy) {
  for (const Lock lock : locks) {
    pipeline_.emplace_back([this, lock, &busy] {
      if (!server_.locks.try_take(known(session_), as_planted(lock))) {
        world_.reach(Rare::busy_lock);
        busy.push_back(lock.name);
      }
    });
  }
}

Lock Connection::as_planted(Lock lock) const {
  return {lock.name, lock.is_exclusive && !weakened_.contains(lock.name)};
}

void Connection::draw(ledger::Counter counter, std::size_t count,
                      std::deque<std::int64_t>& values) {
  pipeline_.insert(pipeline_.end(), count, [this, counter, &values] {
    values.push_back(next(static_cast<Sequence>(counter)));
  });
}

std::int64_t Connection::next(Sequence sequence) {
  if (sequence == Sequence::token && world_.plant == Plant::cached_tokens &&
      early_tokens_.empty()) {
    std::generate_n(std::back_inserter(early_tokens_), 8, [&] { return ++server_.last(sequence); });
  }
  if (sequence != Sequence::token || early_tokens_.empty()) {
    return ++server_.last(sequence);
  }
  const std::int64_t token = early_tokens_.front();
  early_tokens_.pop_front();
  return token;
}

void Connection::lift(const Counters& /*floor*/) {
  throw ledger::StoreError("the engine takes commits for lost, but this server loses none");
}

// Rows.

void Connection::run(std::string_view statement, std::span<const ledger::Value> values,
                     const EachRow& each_row) {
  pipeline_.emplace_back([this, each_row, read = std::make_shared<Statement>(statement, values)] {
    server_.select(known(session_), *read, each_row);
  });
}

void Connection::write(ledger::Write kind, std::span<const ledger::Value> row) {
  note_write(kind, row);
  const auto statement = std::make_shared<Statement>(ledger::sqlite::statement_for(kind), row);
  pipeline_.emplace_back([this, kind, statement] {
    if (kind == ledger::Write::event && ledger::Row{statement->values}.integer(0) == 0) {
      statement->values.front() = next(Sequence::event);
    }
    server_.write(known(session_), statement);
  });
}

void Connection::change(std::string_view statement, std::initializer_list<ledger::Value> values) {
  note_write(ledger::Write::touch, {});
  pipeline_.emplace_back([this, write = std::make_shared<Statement>(statement, values)] {
    server_.write(known(session_), write);
  });
}

// Nodes.

NodeId Connection::join(Time now) {
  const NodeId node{next(Sequence::node)};
  beat(node, now);
  return node;
}

void Connection::beat(NodeId node, Time now) {
  change("INSERT OR REPLACE INTO nodes VALUES ($1, $2)",
         {static_cast<std::int64_t>(node), ledger::ticks(now)});
}

void Connection::forget(NodeId node) {
  change("DELETE FROM nodes WHERE id = $1", {static_cast<std::int64_t>(node)});
}

std::vector<std::pair<NodeId, Time>> Connection::last_beats() {
  std::vector<std::pair<NodeId, Time>> beats;
  query("SELECT id, seen_at FROM nodes", {}, [&](const ledger::Row& row) {
    beats.emplace_back(NodeId{row.integer(0)}, ledger::from_ticks(row.integer(1)));
  });
  return beats;
}

void Connection::notify(std::span<const Topic> topics) {
  for (std::size_t other = 0; other < server_.listeners.size(); ++other) {
    if (other != number_) {
      world_.send([&hear = server_.listeners[other],
                   changed = std::vector(topics.begin(), topics.end())] { hear(changed); });
    }
  }
}

// The way there and back.

void Connection::finish() try {
  if (pipeline_.empty()) {
    return;
  }
  travel();
  for (const Action& call : std::exchange(pipeline_, {})) {
    world_.sleep(world_.time_for_statement());
    check();
    call();
  }
  travel();
  check();
} catch (const ledger::StoreError&) {
  hang_up();
  throw;
}

/// A node that is paused meanwhile stays here.
void Connection::travel() {
  const Duration timeout = world_.now() + Server::idle_timeout;
  const Duration arrival = world_.now() + world_.time_to_server();
  const auto end = [&] { return std::max(arrival, paused_until); };
  while (world_.now() < end() && !is_detached_) {
    world_.wait((session_ ? std::min(end(), timeout) : end()) - world_.now(),
                [this] { return is_detached_; });
    if (session_ && world_.now() >= timeout) {
      world_.note("node {} has stalled, and loses its transaction", number_);
      world_.reach(Rare::stalled_transaction);
      server_.end(*std::exchange(session_, std::nullopt));
      is_broken_ = true;
    }
  }
}

void Connection::check() const {
  check_connection();
  if (is_broken_ || is_detached_) {
    fail("loss of the connection");
  }
}

/// The server notices at once, or only by its timeout.
void Connection::hang_up() {
  if (const auto session = std::exchange(session_, std::nullopt)) {
    const Duration span = world_.pick<Duration>({0s, 0s, Server::idle_timeout});
    world_.disturb(span);
    world_.after(span, [this, session] { server_.end(*session); });
  }
  is_broken_ = true;
  pipeline_.clear();
  weakened_.clear();
}

}  // namespace picket::simulation
