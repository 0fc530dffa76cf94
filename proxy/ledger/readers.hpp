#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "proxy/ledger/queries/query.hpp"
#include "proxy/ledger/store/store.hpp"

namespace picket::ledger {

/// One query on its way. Its asker owns it, and touches it only after it has been handed back.
class PendingQuery {
 public:
  explicit PendingQuery(Subject what) : subject(what) {}
  PendingQuery(const PendingQuery&) = delete;
  PendingQuery& operator=(const PendingQuery&) = delete;
  virtual ~PendingQuery() = default;

  virtual void run(Reader& reader, const Context& context) = 0;
  virtual void refuse(Refusal refusal) = 0;

  const Subject subject;
  void* asker = nullptr;  // for whoever hands the answer back
};

template <class T, class Request>
class Queried : public PendingQuery {
 public:
  Queried(Query<T, Request> query, const Request& request)
      : PendingQuery(query.subject), query_(query), request_(request) {}

  void run(Reader& reader, const Context& context) override {
    answer_.emplace(query_.read(reader, context, request_));
  }
  void refuse(Refusal refusal) override { answer_.emplace(std::move(refusal)); }
  Checked<T> take_answer() { return std::move(known(answer_)); }

 private:
  Query<T, Request> query_;
  const Request& request_;
  std::optional<Checked<T>> answer_;
};

/// Answers all of them from one snapshot. They have one subject. Throws StoreError.
void read_together(Snapshots& snapshots, std::span<PendingQuery* const> queries,
                   Duration keep_finished);

/// A thread that answers queries in order of arrival.
class ReaderThread {
 public:
  using Deliver = std::function<void(const std::vector<PendingQuery*>&)>;

  /// One for lists gives each its own snapshot, and yields the processor to all other threads.
  enum class For : std::uint8_t { rows, lists };

  ReaderThread(For what, Snapshots& snapshots, Duration keep_finished, Log log, Deliver deliver);

  void submit(PendingQuery& query);

 private:
  void serve(const std::stop_token& stop);
  void answer(std::vector<PendingQuery*>& batch);

  For what_;
  Snapshots& snapshots_;
  Duration keep_finished_;
  Log log_;
  Deliver deliver_;
  bool is_failing_ = false;

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<PendingQuery*> queue_;  // at most one for each connection
  std::jthread thread_;
};

}  // namespace picket::ledger
