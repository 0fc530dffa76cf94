// The journal is the first `ledger.journal_bytes` bytes of its rows, in the order of their ids.
// They are a run of changes: each is its kind and then its columns, by the rules of packing.hpp.

#include "proxy/ledger/sqlite/journal.hpp"

#include <array>

#include "policy/base/invariant.hpp"
#include "policy/base/units.hpp"
#include "proxy/ledger/sqlite/statements.hpp"
#include "proxy/ledger/store/columns.hpp"
#include "proxy/ledger/store/packing.hpp"

namespace picket::ledger::sqlite {
namespace {

/// About 130 small writes. More would save a little CPU, but make the slowest writes slower.
constexpr std::size_t most_unapplied = 128 * kib;
/// A larger row is not worth writing twice, and a longer body must be where snapshots find it.
constexpr std::size_t largest_row = most_near_bytes;

/// Each row fills a page, and is overwritten in place, so a commit need not allocate any.
constexpr std::size_t slot_bytes = 4000;

std::size_t slots_for(std::size_t bytes) { return (bytes + slot_bytes - 1) / slot_bytes; }

/// By the kind of change.
constexpr std::array<std::size_t, 5> column_counts{8, 8, 3, 4, 4};

std::size_t columns_of(Write change) {
  Unpacker::require(Journal::takes(change));
  return column_counts.at(static_cast<std::size_t>(change));
}

/// One change, read where it lies.
struct Entry {
  Entry(const Bytes& bytes, std::size_t offset) {
    Unpacker unpacker(bytes.view().substr(offset));
    unpacker.get(change);
    for (Value& value : std::span(values).first(columns_of(change))) {
      unpacker.get(value);
    }
    end = bytes.size() - unpacker.bytes_left();
  }

  Write change{};
  std::array<Value, 8> values;
  std::size_t end;
};

}  // namespace

Journal::Journal(Database& database)
    : database_(database),
      new_operations_(database, statement_for(Write::new_operation)),
      new_responses_(database, statement_for(Write::response)) {
  stored_ =
      static_cast<std::size_t>(database_.integer("SELECT journal_bytes FROM ledger").value_or(0));
  std::string slots;
  database_.query("SELECT bytes FROM journal ORDER BY id", {},
                  [&](const Row& row) { slots += row.bytes(0); });
  Unpacker::require(stored_ <= slots.size());
  slots_in_use_ = slots_for(slots.find_last_not_of('\0') + 1);
  bytes_.append(std::string_view(slots).substr(0, stored_));
  for (std::size_t offset = 0; offset < stored_;) {
    const Entry entry(bytes_, offset);
    index(entry.change, entry.values, std::exchange(offset, entry.end));
  }
}

void Journal::add(Write change, std::span<const Value> row) {
  row = row.first(columns_of(change));
  std::size_t size = 0;
  for (const Value& value : row) {
    size += bytes_of(value).size();
  }
  if (size > largest_row || bytes_.size() > 2 * most_unapplied) {
    apply();
    database_.run(statement_for(change), row, nullptr);
    return;
  }
  index(change, row, bytes_.size());
  Packer packer(bytes_);
  packer.put(change);
  for (const Value& value : row) {
    packer.put(value);
  }
}

void Journal::index(Write change, std::span<const Value> row, std::size_t offset) {
  if (change == Write::new_hold || change == Write::erased_hold) {
    const auto [hold, is_first] = holds_.try_emplace(read_hold(Row{row}), change);
    if (!is_first && hold->second != change) {
      holds_.erase(hold);
    }
    return;
  }
  Positions& positions = change == Write::response ? responses_ : operations_;
  positions.try_emplace(positions.end(), Row{row}.integer(0), Position{offset, change})
      ->second.offset = offset;
}

bool Journal::find_operation(std::int64_t id, const Sql::EachRow& take) const {
  const auto found = operations_.find(id);
  if (found != operations_.end()) {
    const Entry entry(bytes_, found->second.offset);
    const auto& row = entry.values;
    take({std::array{row[4], row[0], row[6], row[7]}});
  }
  return found != operations_.end();
}

bool Journal::find_response(std::int64_t operation, const Sql::EachRow& take) const {
  const auto found = responses_.find(operation);
  if (found != responses_.end()) {
    take({Entry(bytes_, found->second.offset).values});
  }
  return found != responses_.end();
}

void Journal::amend(std::vector<Hold>& holds, const FenceName& fence, Time now) const {
  std::erase_if(holds, [this](const Hold& hold) { return holds_.contains(hold); });
  for (const auto& [hold, change] : holds_) {
    if (change == Write::new_hold && hold.until > now && hold.fence == fence) {
      holds.push_back(hold);
    }
  }
}

bool Journal::is_due() const { return bytes_.size() > most_unapplied; }

void Journal::store() {
  if (stored_ < bytes_.size()) {
    const std::size_t size = bytes_.size();
    std::string padded;
    for (std::size_t slot = stored_ / slot_bytes; slot < slots_for(size); ++slot) {
      padded.assign(bytes_.view().substr(slot * slot_bytes, slot_bytes)).resize(slot_bytes);
      database_.execute("INSERT OR REPLACE INTO journal VALUES ($1, $2)",
                        {static_cast<std::int64_t>(slot), Blob{padded}});
    }
    set_stored(size);
    slots_since_wipe_ = std::max(slots_since_wipe_, slots_for(size));
    slots_in_use_ = std::max(slots_in_use_, slots_since_wipe_);
  }
}

void Journal::set_stored(std::size_t bytes) {
  if (std::exchange(stored_, bytes) != bytes) {
    database_.execute("UPDATE ledger SET journal_bytes = $1", {static_cast<std::int64_t>(bytes)});
  }
}

void Journal::wipe() {
  const std::size_t kept = std::max(std::exchange(slots_since_wipe_, 0), slots_for(stored_));
  if (kept < slots_in_use_) {
    database_.execute(
        "UPDATE journal SET bytes = zeroblob(length(bytes)) WHERE id >= $1 AND id < $2",
        {static_cast<std::int64_t>(kept), static_cast<std::int64_t>(slots_in_use_)});
    slots_in_use_ = kept;
  }
}

void Journal::apply_and_wipe() {
  apply();
  slots_since_wipe_ = 0;
  wipe();
}

void Journal::apply() {
  if (bytes_.size() == 0) {
    return;
  }
  invariant(database_.is_in_transaction(), "the journal is emptied and applied in one transaction");
  set_stored(0);
  for (const auto& [id, position] : operations_) {
    const Entry entry(bytes_, position.offset);
    if (position.change == Write::new_operation) {
      new_operations_.add(entry.values);
    } else {
      database_.run(statement_for(position.change), entry.values, nullptr);
    }
  }
  new_operations_.flush();
  for (const auto& [id, position] : responses_) {
    new_responses_.add(Entry(bytes_, position.offset).values);
  }
  new_responses_.flush();
  for (const auto& [hold, change] : holds_) {
    database_.run(statement_for(change), columns(hold), nullptr);
  }
  bytes_.clear();
  operations_.clear();
  responses_.clear();
  holds_.clear();
}

}  // namespace picket::ledger::sqlite
