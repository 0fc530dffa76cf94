#pragma once

#include <algorithm>
#include <vector>

#include "policy/base/spelling.hpp"
#include "policy/state/labels.hpp"
#include "proxy/ledger/store/codec.hpp"
#include "proxy/ledger/store/damage.hpp"
#include "proxy/ledger/store/searches.hpp"
#include "proxy/ledger/store/sql.hpp"

namespace picket::ledger {

/// Rows by their names.
struct Wanted {
  std::vector<FenceName> fences;  // with their unsettled holds
  std::vector<Digest> keys;       // the operations that have them
  std::vector<OperationId> operations;
  std::vector<OperationId> responses;
  std::size_t most_body_bytes = most_near_bytes;

  bool is_empty() const {
    return fences.empty() && keys.empty() && operations.empty() && responses.empty();
  }
};

/// A response, or the size of its body if that is more than was wanted.
struct LoadedResponse {
  OperationId operation = OperationId::none;
  std::shared_ptr<const Response> response;
  std::size_t far_bytes = 0;

  bool is_read() const { return response || far_bytes > 0; }
};

/// Those of them that exist. Of the operations with one key, the latest must be here, and its
/// response may be.
struct Loaded {
  std::vector<Fence> fences;
  std::vector<Hold> holds;
  std::vector<Operation> operations;
  std::vector<LoadedResponse> responses;
  Damage damage;
};

/// A range of UTF-8 texts, in the order of their bytes.
struct NameRange {
  std::string from;
  std::string below = "\xff";  // no such text has this byte

  NameRange& starting_with(std::string_view prefix) {
    return within(std::string(prefix), std::string(prefix) + '\xff');
  }
  NameRange& equal_to(const std::string& text) { return within(text, text + '\0'); }
  NameRange& beyond(const std::string& text) { return within(text + '\0', below); }

 private:
  NameRange& within(const std::string& least, const std::string& bound) {
    from = std::max(from, least);
    below = std::min(below, bound);
    return *this;
  }
};

/// The indexes by key and by fence start with `id >> bucket_bits`, so that new entries lie
/// together.
inline constexpr unsigned bucket_bits = 9;

enum class NameColumn : std::uint8_t { key, fence };

/// A stretch of a list. With `next`, there may be more, even if this stretch is empty.
template <class Item>
struct Stretch {
  std::vector<Item> items;
  std::optional<std::int64_t> next;
};

/// Reads one consistent state of a store, and changes nothing. Any call may throw StoreError.
class Reader {
 public:
  explicit Reader(DamageLog& log) : damage_log(log) {}
  virtual ~Reader() = default;

  virtual Loaded load(const Wanted& wanted, Time now) = 0;

  /// The operations whose key or fence is in the range.
  virtual Stretch<OperationId> scan_operations(NameColumn column, const NameRange& range,
                                               Cursor cursor, std::size_t limit) = 0;

  template <class Item, class... Parameters>
  std::vector<Item> find(Search<Item(Parameters...)> Searches::* which,
                         const std::type_identity_t<Parameters>&... parameters) {
    std::vector<Item> found;
    queue(found, which, parameters...);
    finish();
    return found;
  }

  /// Adds to `found` by the next `finish`, so that several searches share one round trip.
  template <class Item, class... Parameters>
  void queue(std::vector<Item>& found, Search<Item(Parameters...)> Searches::* which,
             const std::type_identity_t<Parameters>&... parameters) {
    const auto& search = searches().*which;
    const std::initializer_list<Value> values{value_of(parameters)...};
    sql(search.sees)
        .run(text_of(search.text, parameters...), values,
             [this, &found](const Row& row) { this->read(row, found.emplace_back()); });
  }
  virtual void queue_labelled(std::vector<OperationId>& found, const LabelSearch& search);
  void finish() { sql(Sees::tasks_and_events).finish(); }

  /// The connection itself, for the stores' own tools and for tests.
  virtual Sql& sql(Sees sees) = 0;

  DamageLog& damage_log;

 protected:
  /// These put a row into `loaded`, or into its damage. reader.cpp has the columns that they take.
  void load_fence(const Row& row, Loaded& loaded);
  void load_operation(const Row& row, Loaded& loaded);
  void load_holder_of(const Digest& key, const Row& row, Loaded& loaded);
  static void load_response(const Row& row, Loaded& loaded);

 private:
  virtual const Searches& searches() const = 0;

  /// The statement, made to run in the cursor's direction.
  virtual std::string in_order(std::string_view text, Cursor cursor) const = 0;

  std::string text_of(std::string_view text, const Cursor& cursor, const auto&... /*rest*/) const {
    return in_order(text, cursor);
  }
  std::string_view text_of(std::string_view text, const auto&... /*parameters*/) const {
    return text;
  }

  static Value value_of(std::integral auto number) { return static_cast<std::int64_t>(number); }
  static Value value_of(std::string_view text) { return text; }
  static Value value_of(Time time) { return ticks(time); }
  static Value value_of(const Digest& digest) { return Blob{digest.view()}; }
  static Value value_of(Cursor cursor) { return cursor.start(); }
  template <class Word>
    requires std::is_enum_v<Word>
  static Value value_of(Word word) {
    return spell(word);
  }

  static void read(const Row& row, std::int64_t& number) { number = row.integer(0); }
  static void read(const Row& row, OperationId& id) { id = OperationId{row.integer(0)}; }
  static void read(const Row& row, Time& time) { time = from_ticks(row.integer(0)); }
  static void read(const Row& row, FenceName& name) { name.text = row.bytes(0); }
  static void read(const Row& row, Standing& standing) {
    standing = {row.integer(0), row.integer(1), {std::string(row.bytes(2))}};
  }
  static void read(const Row& row, TaskTexts& texts) {
    const auto far = [&](std::size_t text) {
      return row.is_null(text) ? static_cast<std::size_t>(row.integer(text + 3)) : 0;
    };
    texts = {std::string(row.bytes(0)),
             std::string(row.bytes(1)),
             std::string(row.bytes(2)),
             far(0),
             far(1),
             far(2)};
  }
  static void read(const Row& row, PoolCounts& pool) {
    for (std::size_t index = 0; index < pool.counts.groups.size(); ++index) {
      pool.counts.groups.at(index) = row.integer(index + 1);
    }
    pool.pool = row.bytes(0);
  }
  static void read(const Row& row, Digest& digest) {
    std::ranges::copy(row.bytes(0).substr(0, digest.bytes.size()), digest.bytes.begin());
  }
  void read(const Row& row, Stored<Operation>& stored);
  void read(const Row& row, Stored<Fence>& stored);
  void read(const Row& row, Stored<Receipt>& stored);
  void read(const Row& row, Stored<Finding>& stored);
  void read(const Row& row, Stored<Event>& stored);
};

}  // namespace picket::ledger
