#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/ledger/engine/engine.hpp"
#include "proxy/ledger/readers.hpp"
#include "tests/support/results.hpp"
#include "tests/support/stores.hpp"

namespace picket::test {

/// One request that has asked for admission.
class Client : private Application, public ledger::Asked<ledger::Command<Admission, Applicant>> {
 public:
  Client(const Write& write, const Route& its_route)
      : Application(write, its_route),
        Asked(ledger::request_admission, applicant, its_route.wait) {}

  /// "waiting", a refusal's code, or the word for its admission.
  std::string heard() const;
  /// Throws unless it was admitted.
  Admission admission() const { return must(answer_.value()); }
  OperationId operation() const { return admission().ticket.operation; }

  void leave() { has_left_ = true; }
  bool is_abandoned() const override { return has_left_; }
  void hear() { answer_.emplace(take_answer()); }

  ledger::Step run(ledger::Transaction& transaction) override {
    ++runs;
    return Asked::run(transaction);
  }

  int runs = 0;

 private:
  std::optional<Checked<Admission>> answer_;
  bool has_left_ = false;
};

/// Drives a node's engine over a real store, one step at a time and with no thread. The engine gets
/// a turn only when something arrives or it has asked for one, as it does in a running node.
class LedgerStory : public testing::Test {
 protected:
  explicit LedgerStory(std::unique_ptr<Site> site);

  /// Asks for admission on `route`, and gives the engine its turn.
  Client& send(const Write& write);
  /// Asks, but leaves the turn to a later step, so that several requests share a batch.
  Client& queue(const Write& write);
  /// Reports how an attempt ended. Returns "ok", or the refusal's code.
  std::string end(const Client& client, State state, const std::string& body = "done");
  /// Sends a write that must be admitted, and completes it with the answer `body`.
  OperationId complete(const Write& write, const std::string& body = "done");

  /// Runs any command that does not wait.
  template <class Kind>
    requires(!std::same_as<Kind, ledger::Query<typename Kind::Answer, typename Kind::Request>>)
  Checked<typename Kind::Answer> ask(Kind kind, const typename Kind::Request& request) {
    ledger::Asked<Kind> question(kind, request, Duration{});
    arrivals_.push_back(&question);
    run_turns();
    return question.take_answer();
  }

  /// Runs a query as a node does, but on this thread.
  template <class T, class Request>
  Checked<T> ask(ledger::Query<T, Request> query, const std::type_identity_t<Request>& request) {
    must(ask(ledger::catch_up, query.subject));
    ledger::Queried<T, Request> reading(query, request);
    ledger::read_together(store_->snapshots(), std::array<ledger::PendingQuery*, 1>{&reading},
                          limits.keep_finished);
    run_turns();  // which logs the damage that it has met
    return reading.take_answer();
  }

  void pass(Duration span);
  void stop_waiting();
  /// Closes the store with no warning to the engine, as a crash does.
  void shut();
  /// Starts a new node on the same ledger, with `limits` as they now are.
  void restart();

  void inspect(const std::function<void(ledger::Transaction&)>& look);
  /// The operation's state, or "forgotten".
  std::string state_of(OperationId id);
  std::vector<Event> events(EventKind kind);
  std::int64_t count_rows(const std::string& table);

  Site& site() { return *site_; }
  ledger::Snapshots& snapshots() { return store_->snapshots(); }
  const ledger::Engine& engine() const { return *engine_; }

  Route route;
  ledger::Limits limits;
  Clocks clocks;
  Faults faults;
  std::vector<std::string> log;

 private:
  void run_turns();

  std::unique_ptr<Site> site_;
  std::deque<Client> clients_;
  std::unique_ptr<ledger::Store> store_;
  std::unique_ptr<ledger::Engine> engine_;
  std::vector<ledger::Question*> arrivals_;
  Duration uptime_{};
  Duration next_turn_{};
};

/// For stories that hold on each kind of store.
class AnyStoreStory : public testing::WithParamInterface<StoreKind>, public LedgerStory {
 protected:
  AnyStoreStory() : LedgerStory(GetParam().make_site()) {}
};

}  // namespace picket::test

#define RUN_ON_EACH_STORE(Suite)                                                          \
  INSTANTIATE_TEST_SUITE_P(Ledger, Suite, testing::ValuesIn(picket::test::store_kinds()), \
                           testing::PrintToStringParamName())
