#pragma once

#include "policy/base/units.hpp"
#include "proxy/ledger/store/reader.hpp"

namespace picket::ledger {

/// A page ends with the item that takes it to about this size.
inline constexpr std::size_t most_page_bytes = 4 * mib;

/// A stretch of a list. The work for one page is bounded, so it can be short, or empty, and still
/// have a `next`.
template <class Item>
struct Page {
  std::vector<Item> items;
  std::optional<std::string> next;
};

/// What a query reads. That says what the engine must first put on record, and who runs it.
enum class Subject : std::uint8_t {
  rows,   // a few, by their names, and never behind a list
  lists,  // of what each commit leaves whole
  tasks,
  counts,  // tasks, but not their operations
  writes,  // a few operations, and never behind a list
  operations,
  events,
};

/// A question that only reads. It runs on a snapshot, away from the ledger's thread. In its
/// context, `last` says how far a list by id may go.
template <class T, class R>
struct Query {
  using Answer = T;
  using Request = R;

  Checked<T> (*read)(Reader&, const Context&, const Request&);
  Subject subject;
};

}  // namespace picket::ledger
