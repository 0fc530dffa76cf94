#include "tests/support/ledger_story.hpp"

#include "policy/base/spelling.hpp"

namespace picket::test {
namespace {

using Look = std::function<void(ledger::Transaction&)>;

Decision<Done> take_look(ledger::Transaction& transaction, const Look& look) {
  look(transaction);
  return Done{};
}

}  // namespace

std::string Client::heard() const {
  if (!answer_) {
    return "waiting";
  }
  return *answer_ ? describe(**answer_) : code_of(answer_->error());
}

LedgerStory::LedgerStory(std::unique_ptr<Site> site) : site_(std::move(site)) { restart(); }

Client& LedgerStory::queue(const Write& write) {
  Client& client = clients_.emplace_back(write, route);
  client.asker = &client;
  arrivals_.push_back(&client);
  return client;
}

Client& LedgerStory::send(const Write& write) {
  Client& client = queue(write);
  run_turns();
  return client;
}

std::string LedgerStory::end(const Client& client, State state, const std::string& body) {
  Report report{.ticket = client.admission().ticket, .state = state};
  if (state == State::completed) {
    report.status = 201;
    report.response = std::make_shared<const Response>(make_response(201, "text/plain", body));
  }
  return code_of(ask(ledger::report, report));
}

OperationId LedgerStory::complete(const Write& write, const std::string& body) {
  const Client& client = send(write);
  EXPECT_EQ(client.heard(), "attempt") << write.key;
  EXPECT_EQ(end(client, State::completed, body), "ok") << write.key;
  return client.operation();
}

void LedgerStory::pass(Duration span) {
  clocks.wall += span;
  clocks.boot += span;
  uptime_ += span;
  if (engine_ && uptime_ >= next_turn_) {
    run_turns();
  }
}

void LedgerStory::stop_waiting() {
  engine_->stop_waiting();
  run_turns();
}

void LedgerStory::shut() {
  engine_.reset();
  store_.reset();
}

void LedgerStory::restart() {
  shut();
  store_ = std::make_unique<FaultyStore>(site_->open(clocks), faults);
  engine_ = std::make_unique<ledger::Engine>(
      *store_, limits, [this](const std::string& line) { log.push_back(line); });
  uptime_ = {};
  run_turns();
}

void LedgerStory::run_turns() {
  constexpr int most_turns = 1000;
  for (int turns = 0; turns < most_turns; ++turns) {
    const ledger::Engine::Turn turn = engine_->turn(std::exchange(arrivals_, {}), uptime_);
    for (const ledger::Question* const question : turn.answered) {
      if (question->asker != nullptr) {
        static_cast<Client*>(question->asker)->hear();
      }
    }
    engine_->work_ahead();
    next_turn_ = uptime_ + turn.rest;
    if (next_turn_ > uptime_) {
      return;
    }
  }
  throw std::runtime_error("the engine never comes to rest");
}

void LedgerStory::inspect(const Look& look) {
  must(ask(ledger::Chore<Done, Look>{take_look}, look));
}

std::string LedgerStory::state_of(OperationId id) {
  std::string state;
  inspect([&](ledger::Transaction& transaction) {
    const auto found = transaction.reader().load({.operations = {id}}, never).operations;
    state = found.empty() ? "forgotten" : spell(found.front().state());
  });
  return state;
}

std::vector<Event> LedgerStory::events(EventKind kind) {
  std::vector<Event> found;
  inspect([&](ledger::Transaction& transaction) {
    for (const auto& stored :
         transaction.reader().find(&ledger::Searches::events_of_kind, {}, 1'000'000, kind)) {
      found.push_back(stored.record.value());
    }
  });
  return found;
}

std::int64_t LedgerStory::count_rows(const std::string& table) {
  std::int64_t count = 0;
  inspect([&](ledger::Transaction& transaction) {
    count = transaction.reader()
                .sql(ledger::Sees::all)
                .integer("SELECT count(*) FROM " + table)
                .value();
  });
  return count;
}

}  // namespace picket::test
