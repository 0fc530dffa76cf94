#pragma once

#include "proxy/ledger/store/reader.hpp"

namespace picket::ledger {

/// A stretch of a list. The work for one page is bounded, so that no list holds writes up: a page
/// can be short, or empty, and still have a `next`.
template <class Item>
struct Page {
  std::vector<Item> items;
  std::optional<std::string> next;
};

/// What the engine must have put on record before a query reads.
enum class Awaits : std::uint8_t { nothing, due_tasks, notices };

/// A list or a count. It only reads, so it needs nothing of the transaction but a Reader.
template <class T, class R>
struct Query {
  using Answer = T;
  using Request = R;

  Checked<T> (*read)(Reader&, const Context&, const Request&);
  Awaits awaits = Awaits::nothing;
};

}  // namespace picket::ledger
