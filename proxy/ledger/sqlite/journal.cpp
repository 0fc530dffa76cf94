// The journal is the first `ledger.journal_bytes` bytes of its rows, in the order of their ids.
// They are a run of changes: each is its kind and then its columns, by the rules of archive.hpp.

#include "proxy/ledger/sqlite/journal.hpp"

#include <array>

#include "policy/base/invariant.hpp"
#include "policy/base/units.hpp"
#include "proxy/ledger/archive.hpp"
#include "proxy/ledger/columns.hpp"

namespace picket::ledger::sqlite {
namespace {

/// About 130 small writes. More would save a little CPU, but make the slowest writes slower.
constexpr std::size_t most_unfiled = 128 * kib;
/// A larger row is not worth writing twice.
constexpr std::size_t largest_row = 16 * kib;

/// Each row fills a page, and is overwritten in place, so a commit need not allocate any.
constexpr std::size_t slot_bytes = 4000;

std::size_t slots_for(std::size_t bytes) { return (bytes + slot_bytes - 1) / slot_bytes; }

struct Filing {
  std::size_t columns;
  std::size_t parameters;
  std::string_view statement;
};

/// In the order of Journal::Change. With OR FAIL, SQLite keeps no means to undo the one statement.
constexpr auto filings = std::to_array<Filing>({
    {8, 8,
     "INSERT OR FAIL INTO operations (id, state, due_at, probe_at, record, key_hash, key, fence)"
     " VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"},
    {8, 5,
     "UPDATE OR FAIL operations SET state = $2, due_at = $3, probe_at = $4, record = $5"
     " WHERE id = $1"},
    {3, 3, "INSERT OR REPLACE INTO responses VALUES ($1, $2, $3)"},
    {4, 4, "INSERT INTO holds VALUES ($1, $2, $3, $4)"},
    {4, 4,
     "DELETE FROM holds WHERE fence = $1 AND held_until = $2 AND operation = $3 AND token = $4"},
});

const Filing& filing_of(Journal::Change change) {
  const auto index = static_cast<std::size_t>(change);
  Unpacker::require(index < filings.size());
  return filings[index];
}

class ValueRow final : public Row {
 public:
  explicit ValueRow(std::span<const Value> values) : values_(values) {}

  bool is_null(int column) const override { return at(column).index() == 0; }
  std::string_view bytes(int column) const override { return bytes_of(at(column)); }
  std::int64_t integer(int column) const override {
    const auto* const number = std::get_if<std::int64_t>(&at(column));
    return number != nullptr ? *number : 0;
  }

 private:
  const Value& at(int column) const { return values_[static_cast<std::size_t>(column)]; }

  std::span<const Value> values_;
};

/// One change, read where it lies.
struct Line {
  Line(std::string_view bytes, std::size_t offset) {
    Unpacker unpacker(bytes.substr(offset));
    unpacker.get(change);
    for (Value& value : std::span(values).first(filing_of(change).columns)) {
      unpacker.get(value);
    }
    end = bytes.size() - unpacker.bytes_left();
  }

  Journal::Change change{};
  std::array<Value, 8> values;
  std::size_t end;
};

}  // namespace

Journal::Journal(Database& database) : database_(database) {
  stored_ =
      static_cast<std::size_t>(database_.integer("SELECT journal_bytes FROM ledger").value_or(0));
  database_.query("SELECT bytes FROM journal ORDER BY id", {},
                  [this](const Row& row) { bytes_ += row.bytes(0); });
  Unpacker::require(stored_ <= bytes_.size());
  slots_in_use_ = slots_for(bytes_.find_last_not_of('\0') + 1);
  bytes_.resize(stored_);
  for (std::size_t offset = 0; offset < stored_;) {
    const Line line(bytes_, offset);
    index(line.change, line.values, std::exchange(offset, line.end));
  }
}

void Journal::run(std::string_view statement, std::span<const Value> values,
                  const EachRow& each_row) {
  const auto is_named = [&](std::string_view table) {
    return statement.find(table) != std::string_view::npos;
  };
  if (!bytes_.empty() && (is_named("operations") || is_named("responses") || is_named("holds"))) {
    file();
  }
  database_.run(statement, values, each_row);
}

void Journal::add(Change change, std::span<const Value> row) {
  std::size_t size = 0;
  for (const Value& value : row) {
    size += bytes_of(value).size();
  }
  if (size > largest_row || bytes_.size() > 2 * most_unfiled) {
    file();
    file(change, row);
    return;
  }
  index(change, row, bytes_.size());
  Packer packer(std::move(bytes_));
  packer.put(change);
  for (const Value& value : row) {
    packer.put(value);
  }
  bytes_ = packer.take();
}

void Journal::index(Change change, std::span<const Value> row, std::size_t offset) {
  if (change == Change::new_hold || change == Change::erased_hold) {
    const auto [hold, is_first] = holds_.try_emplace(read_hold(ValueRow(row)), change);
    if (!is_first && hold->second != change) {
      holds_.erase(hold);
    }
    return;
  }
  Places& places = change == Change::response ? responses_ : operations_;
  places.try_emplace(places.end(), ValueRow(row).integer(0), Place{offset, change})->second.offset =
      offset;
}

bool Journal::find_operation(std::int64_t id, const EachRow& take) const {
  constexpr std::size_t record_column = 4;
  const auto found = operations_.find(id);
  if (found != operations_.end()) {
    const Line line(bytes_, found->second.offset);
    take(ValueRow(std::span(line.values).subspan(record_column, 1)));
  }
  return found != operations_.end();
}

bool Journal::find_response(std::int64_t operation, const EachRow& take) const {
  const auto found = responses_.find(operation);
  if (found != responses_.end()) {
    take(ValueRow(Line(bytes_, found->second.offset).values));
  }
  return found != responses_.end();
}

void Journal::amend(std::vector<Hold>& holds, const FenceName& fence, Time now) const {
  std::erase_if(holds, [this](const Hold& hold) { return holds_.contains(hold); });
  for (auto next = holds_.lower_bound({fence, now});
       next != holds_.end() && next->first.fence == fence; ++next) {
    if (next->second == Change::new_hold && next->first.until > now) {
      holds.push_back(next->first);
    }
  }
}

void Journal::store() {
  if (bytes_.size() > most_unfiled) {
    file();
  } else if (stored_ < bytes_.size()) {
    const std::size_t size = bytes_.size();
    bytes_.append(slot_bytes, '\0');
    for (std::size_t slot = stored_ / slot_bytes; slot < slots_for(size); ++slot) {
      database_.execute("INSERT OR REPLACE INTO journal VALUES ($1, $2)",
                        {static_cast<std::int64_t>(slot),
                         Blob{std::string_view(bytes_).substr(slot * slot_bytes, slot_bytes)}});
    }
    bytes_.resize(size);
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

void Journal::file() {
  invariant(database_.is_in_transaction(), "the journal is emptied and filed in one transaction");
  set_stored(0);
  for (const Places* const rows : {&operations_, &responses_}) {
    for (const auto& [id, place] : *rows) {
      file(place.change, Line(bytes_, place.offset).values);
    }
  }
  for (const auto& [hold, change] : holds_) {
    file(change, columns(hold));
  }
  bytes_.clear();
  operations_.clear();
  responses_.clear();
  holds_.clear();
}

void Journal::file(Change change, std::span<const Value> row) {
  const Filing& filing = filing_of(change);
  database_.run(filing.statement, row.first(filing.parameters), nullptr);
}

}  // namespace picket::ledger::sqlite
