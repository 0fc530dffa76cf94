#pragma once

#include <deque>

#include "proxy/ledger/ledger.hpp"
#include "proxy/ledger/queries/operations.hpp"

// Going through any number of rows beside other clients. A slice is one page of a list, and then a
// command for each of its rows, which share a commit. Nothing is kept between slices but a cursor,
// so work that was cut short is finished by starting it again.
namespace picket {

/// The `limit` for the pages of a list whose rows are to be changed.
inline constexpr std::size_t slice_rows = 128;

/// Keeps all the long jobs of a loop, together, to a third of the time.
class Pace {
 public:
  /// `client` is null for a job that nobody waits for.
  explicit Pace(const net::Stream* client);
  Pace(const Pace&) = delete;
  Pace& operator=(const Pace&) = delete;
  ~Pace();

  /// Ends a slice. A refusal ends the job: its client has left, or the node is stopping.
  Async<std::optional<Refusal>> rest();

 private:
  const net::Stream* client_;
  net::Instant began_at_ = net::Clock::now();
};

/// Gives each page of a list to `use`. `find(after)` asks for a page; the first `after` is empty.
/// `use(items)` gives an Async of what ends the job, if anything. Both must outlive the call.
template <class Find, class Use>
Async<std::optional<Refusal>> each_page(const net::Stream* client, const Find& find,
                                        const Use& use) {
  Pace pace(client);
  for (std::string after;;) {
    auto page = co_await find(after);
    if (!page) {
      co_return page.error();
    }
    std::optional<Refusal> refusal = co_await use(page->items);
    if (refusal || !page->next) {
      co_return refusal;
    }
    after = std::move(*page->next);
    refusal = co_await pace.rest();
    if (refusal) {
      co_return refusal;
    }
  }
}

/// A `find` for the operations of a filter, which must outlive it.
inline auto pages_of(ledger::Ledger& ledger, ledger::OperationFilter& filter) {
  filter.limit = slice_rows;
  return [&ledger, &filter](const std::string& after) {
    filter.cursor.after = parse_decimal(after);
    return ledger.ask(ledger::list_operations, filter);
  };
}

struct Sliced {
  std::int64_t found = 0;
  std::int64_t changed = 0;  // whose command said yes
};

/// Runs the command for all the requests at once. A row that refuses it for good is passed over.
template <class T, class Request>
Async<std::optional<Refusal>> change_each(ledger::Ledger& ledger,
                                          ledger::Command<T, Request> command,
                                          std::vector<Request> requests, Sliced& tally) {
  std::deque<Async<Checked<T>>> asked;
  for (const Request& request : requests) {
    asked.push_back(ledger.ask(command, request));
  }
  std::optional<Refusal> failure;
  for (Async<Checked<T>>& each : asked) {
    const Checked<T> answer = co_await each;
    if (answer) {
      ++tally.changed;
    } else if (answer.error().should_retry) {
      failure = answer.error();
    }
  }
  co_return failure;
}

/// Runs `command` with `request_for(item)` for each item that `find` lists. A row can change after
/// it was listed, so the command must refuse one that no longer belongs, as with `conflict`.
template <class Find, class T, class Request, class RequestFor>
Async<Checked<Sliced>> in_slices(ledger::Ledger& ledger, const net::Stream* client,
                                 const Find& find, ledger::Command<T, Request> command,
                                 const RequestFor& request_for) {
  Sliced tally;
  const auto change = [&](const auto& items) {
    std::vector<Request> requests;
    requests.reserve(items.size());
    for (const auto& item : items) {
      requests.push_back(request_for(item));
    }
    tally.found += std::ssize(items);
    return change_each(ledger, command, std::move(requests), tally);
  };
  const auto refusal = co_await each_page(client, find, change);
  if (refusal) {
    co_return *refusal;
  }
  co_return tally;
}

}  // namespace picket
