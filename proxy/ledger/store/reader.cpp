// A statement that reads a record selects it first, and then what names its row:
//
//   operations         record, id, key, fence
//   fences             record, name, state
//   claim_receipts     record, key_hash
//   findings, events   record, id
//   responses          operation, head, body unless it is too long, its length

#include "proxy/ledger/store/reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/base/text.hpp"
#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger {
namespace {

/// Nothing unless the row's record can be decoded, and agrees with its other columns.
template <class Record>
std::optional<Record> sound_record(const Row& row, auto agrees) try {
  Record record = decode<Record>(row.bytes(0));
  return agrees(record) ? std::optional(std::move(record)) : std::nullopt;
} catch (const StoreError&) {
  return std::nullopt;
}

std::string row_with_id(std::int64_t id) { return fmt::format("id {}", id); }

void note_operation(DamageLog& log, const Row& row) {
  std::string about = to_string(OperationId{row.integer(1)});
  about += row.is_null(2) ? "" : ", key " + quote(row.bytes(2));
  about += row.is_null(3) ? "" : ", fence " + quote(row.bytes(3));
  log.note("operations", row_with_id(row.integer(1)), " (" + about + ')');
}

}  // namespace

void Reader::read(const Row& row, Stored<Operation>& stored) {
  stored.id = row.integer(1);
  stored.record =
      sound_record<Operation>(row, [&](const Operation& it) { return number(it.id) == stored.id; });
  if (!stored.record) {
    note_operation(damage_log, row);
  }
}

void Reader::read(const Row& row, Stored<Fence>& stored) {
  stored.name = row.bytes(1);
  stored.record = sound_record<Fence>(row, [&](const Fence& it) {
    return it.name.text == stored.name && (it.task ? spell(it.task->group()) : "") == row.bytes(2);
  });
  if (!stored.record) {
    damage_log.note("fences", "name " + quote(stored.name));
  }
}

void Reader::read(const Row& row, Stored<Receipt>& stored) {
  stored.record = sound_record<Receipt>(row, [](const Receipt&) { return true; });
  if (!stored.record) {
    Digest key;
    read(Row{row.values.subspan(1)}, key);
    damage_log.note("claim_receipts", "key_hash " + key.hex());
  }
}

void Reader::read(const Row& row, Stored<Finding>& stored) {
  stored.id = row.integer(1);
  stored.record = sound_record<Finding>(
      row, [&](const Finding& it) { return number(it.operation) == stored.id; });
  if (!stored.record) {
    damage_log.note("findings", row_with_id(stored.id));
  }
}

void Reader::read(const Row& row, Stored<Event>& stored) {
  stored.id = row.integer(1);
  stored.record = sound_record<Event>(row, [&](Event& it) {
    it.id = it.id == 0 ? stored.id : it.id;  // the store has numbered it
    return it.id == stored.id;
  });
  if (!stored.record) {
    damage_log.note("events", row_with_id(stored.id));
  }
}

void Reader::queue_labelled(std::vector<OperationId>& found, const LabelSearch& search) {
  const bool is_newest = search.kind == LabelSearch::Kind::newest_at;
  queue(found, is_newest ? &Searches::newest_labelled : &Searches::oldest_labelled,
        static_cast<std::int64_t>(search.group), static_cast<std::int64_t>(search.name),
        search.rank, number(search.after), search.limit);
}

void Reader::load_fence(const Row& row, Loaded& loaded) {
  Stored<Fence> stored;
  read(row, stored);
  if (stored.record) {
    loaded.fences.push_back(std::move(*stored.record));
  } else {
    loaded.damage.fences.insert({stored.name});
  }
}

void Reader::load_operation(const Row& row, Loaded& loaded) {
  Stored<Operation> stored;
  read(row, stored);
  if (stored.record) {
    loaded.operations.push_back(std::move(*stored.record));
  } else {
    loaded.damage.operations.insert(OperationId{stored.id});
  }
}

void Reader::load_holder_of(const Digest& key, const Row& row, Loaded& loaded) {
  Stored<Operation> stored;
  read(row, stored);
  if (stored.record && stored.record->key_hash == key) {
    loaded.operations.push_back(std::move(*stored.record));
  } else {
    note_operation(damage_log, row);
    loaded.damage.keys[key] = OperationId{stored.id};
  }
}

void Reader::load_response(const Row& row, Loaded& loaded) try {
  const OperationId id{row.integer(0)};
  Response response{decode<ResponseHead>(row.bytes(1)), std::string(row.bytes(2))};
  if (const auto size = static_cast<std::size_t>(row.integer(3)); size > response.body.size()) {
    loaded.responses.push_back({id, nullptr, size});
  } else {
    loaded.responses.push_back({id, std::make_shared<const Response>(std::move(response))});
  }
} catch (const StoreError&) {
  return;  // whoever wanted it finds it missing
}

}  // namespace picket::ledger
