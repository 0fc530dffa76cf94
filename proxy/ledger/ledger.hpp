#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "proxy/ledger/engine/engine.hpp"
#include "proxy/net/loop.hpp"
#include "proxy/net/stream.hpp"
#include "proxy/telemetry/histogram.hpp"

namespace picket::ledger {

/// How long a question may wait, and for whom.
struct Patience {
  Duration span{};
  const net::Stream* client = nullptr;
};

/// The engine on a thread of its own. What arrives during one commit makes up the next batch, so
/// all who wait share one sync, and no event loop ever waits for the disk.
class Ledger {
 public:
  /// Throws StoreError.
  Ledger(std::unique_ptr<Store> store, const Limits& limits, Log log);

  /// Each `ask` must have returned.
  ~Ledger();

  /// Runs a Command, a Query or a Chore, and returns its answer once the transaction is durable.
  template <class Kind>
  Async<Checked<typename Kind::Answer>> ask(Kind kind, const typename Kind::Request& request,
                                            Patience patience = {}) {
    Submitted<Kind> question(kind, request, patience);
    submit(question, question.reply);
    co_await question.reply.latch.wait();
    co_return question.take_answer();
  }

  bool may_send(const Ticket& ticket) const;
  void stop_waiting();

  bool is_working() const { return is_working_; }
  /// How long claims and operations stay paused, after a restore or a failover.
  Duration pause_left() const;
  std::size_t waiters() const { return waiters_; }
  telemetry::Histogram commit_times();

 private:
  /// The way back to an asker.
  struct Reply {
    net::Loop* loop = &net::Loop::current();
    Latch latch;
  };

  template <class Kind>
  struct Submitted final : Asked<Kind> {
    Submitted(Kind kind, const typename Kind::Request& request, Patience wait)
        : Asked<Kind>(kind, request, wait.span), client(wait.client) {}
    bool is_abandoned() const override { return client != nullptr && client->has_peer_left(); }

    const net::Stream* client;
    Reply reply;
  };

  void submit(Question& question, Reply& reply);
  void hear(const std::vector<Topic>& topics);
  void serve();
  static void deliver(const std::vector<Question*>& answered);

  std::unique_ptr<Store> store_;
  Engine engine_;
  std::atomic<bool> is_working_ = true;
  std::atomic<std::size_t> waiters_ = 0;
  std::atomic<net::Instant> paused_until_ = net::Clock::now() + engine_.pause_left();

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::vector<Question*> arrivals_;  // at most one for each connection and each attempt
  std::vector<Topic> heard_;
  telemetry::Histogram commit_times_;
  bool should_stop_waiting_ = false;
  bool should_end_ = false;
  std::thread thread_;
};

}  // namespace picket::ledger
