#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "proxy/ledger/engine/engine.hpp"
#include "proxy/ledger/readers.hpp"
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
/// all who wait share one sync, and no event loop ever waits for the disk. Queries have two further
/// threads.
class Ledger {
 public:
  /// Throws StoreError.
  Ledger(std::unique_ptr<Store> store, const Limits& limits, Log log);

  /// Each `ask` must have returned.
  ~Ledger();

  /// Runs a Command or a Chore, and returns its answer once the transaction is durable.
  template <class Kind>
    requires(!std::same_as<Kind, Query<typename Kind::Answer, typename Kind::Request>>)
  Async<Checked<typename Kind::Answer>> ask(Kind kind, const typename Kind::Request& request,
                                            Patience patience = {}) {
    Submitted<Kind> question(kind, request, patience);
    submit(question, question.reply);
    co_await question.reply.latch.wait();
    co_return question.take_answer();
  }

  /// Runs a Query on a snapshot that has all that was answered before.
  template <class T, class Request>
  Async<Checked<T>> ask(Query<T, Request> query, const std::type_identity_t<Request>& request) {
    if (must_catch_up(query.subject)) {
      const auto caught_up = co_await ask(catch_up, query.subject);
      if (!caught_up) {
        co_return caught_up.error();
      }
    }
    Queried<T, Request> reading(query, request);
    Reply reply;
    reading.asker = &reply;
    const bool is_few = query.subject == Subject::rows || query.subject == Subject::writes;
    (is_few ? row_reader_ : list_reader_).submit(reading);
    co_await reply.latch.wait();
    co_return reading.take_answer();
  }

  /// Whether `find_replay` is worth asking.
  bool may_have_old_key(const Digest& key_hash) const {
    return snapshots_.may_have_old_key(key_hash);
  }

  bool may_send(const Ticket& ticket) const;
  void stop_waiting();

  bool is_working() const { return is_working_; }
  bool is_full() const { return is_full_; }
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
  bool must_catch_up(Subject subject) const;
  template <class Asking>
  static void deliver(const std::vector<Asking*>& answered);

  std::unique_ptr<Store> store_;
  Snapshots& snapshots_ = store_->snapshots();
  Engine engine_;
  ReaderThread row_reader_;
  ReaderThread list_reader_;
  std::atomic<bool> is_full_ = engine_.is_full();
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
