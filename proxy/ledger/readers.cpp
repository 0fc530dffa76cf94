#include "proxy/ledger/readers.hpp"

#include <sys/resource.h>
#include <unistd.h>

namespace picket::ledger {

void read_together(Snapshots& snapshots, std::span<PendingQuery* const> queries,
                   Duration keep_finished) {
  const Subject subject = queries.front()->subject;
  const bool is_by_id = subject == Subject::operations || subject == Subject::events;
  snapshots.read(is_by_id ? Snapshots::Horizon::ids : Snapshots::Horizon::none,
                 [&](Reader& reader, const Header& header) {
                   const Context context{.now = header.clock,
                                         .last = header.last,
                                         .keep_finished = keep_finished,
                                         .paused_until = header.paused_until};
                   for (PendingQuery* const query : queries) {
                     query->run(reader, context);
                   }
                 });
}

ReaderThread::ReaderThread(For what, Snapshots& snapshots, Duration keep_finished, Log log,
                           Deliver deliver)
    : what_(what),
      snapshots_(snapshots),
      keep_finished_(keep_finished),
      log_(std::move(log)),
      deliver_(std::move(deliver)),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void ReaderThread::submit(PendingQuery& query) {
  {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(&query);
  }
  has_work_.notify_one();
}

void ReaderThread::serve(const std::stop_token& stop) {
  if (what_ == For::lists) {
    const auto self = static_cast<id_t>(::gettid());
    ::setpriority(PRIO_PROCESS, self, ::getpriority(PRIO_PROCESS, self) + 10);
  }
  const std::size_t most_at_once = what_ == For::lists ? 1 : 32;
  while (true) {
    std::unique_lock lock(mutex_);
    if (!has_work_.wait(lock, stop, [this] { return !queue_.empty(); })) {
      return;
    }
    std::vector<PendingQuery*> batch;
    for (; !queue_.empty() && batch.size() < most_at_once; queue_.pop_front()) {
      batch.push_back(queue_.front());
    }
    lock.unlock();
    answer(batch);
    deliver_(batch);
  }
}

void ReaderThread::answer(std::vector<PendingQuery*>& batch) try {
  read_together(snapshots_, batch, keep_finished_);
  is_failing_ = false;
} catch (const StoreError& error) {
  if (!std::exchange(is_failing_, true)) {
    log_(std::string("the ledger cannot be read: ") + error.what());
  }
  // Else each of those behind would wait out a timeout of its own.
  const std::scoped_lock lock(mutex_);
  std::ranges::copy(std::exchange(queue_, {}), std::back_inserter(batch));
  for (PendingQuery* const query : batch) {
    query->refuse({Code::ledger_unavailable, "the ledger cannot be read"});
  }
}

}  // namespace picket::ledger
