#include "proxy/ledger/sqlite/recent_labels.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/table_reader.hpp"
#include "tests/support/temp_folder.hpp"

namespace picket::test {
namespace {

std::vector<OperationId> found_among(const std::set<Label>& labels, const LabelSearch& search) {
  std::vector<OperationId> ids;
  for (const Label& label : labels) {
    if (search.finds(label)) {
      ids.push_back(label.operation);
    }
  }
  std::ranges::sort(ids);
  if (search.kind == LabelSearch::Kind::newest_at) {
    std::ranges::reverse(ids);
  }
  ids.resize(std::min(ids.size(), search.limit));
  return ids;
}

TEST(RecentLabels, AreFoundAsInOneTableThroughCopiesRemovalsAndRestarts) {
  const TempFolder folder;
  ledger::sqlite::Database database(folder.path() / "picket.db");
  ledger::sqlite::prepare_ledger(database);
  database.execute("BEGIN");
  ledger::DamageLog log;
  ledger::sqlite::TableReader tables(database, log);
  constexpr std::size_t run_size = 16;
  std::optional<ledger::sqlite::RecentLabels> recent(std::in_place, database, run_size);

  std::mt19937 random(1);
  const auto below = [&](unsigned limit) { return static_cast<std::int64_t>(random() % limit); };
  std::set<Label> all;
  for (int turn = 0; turn < 2000; ++turn) {
    // An operation has one rank under a name.
    const std::int64_t id = 1 + below(40);
    const Label label{static_cast<Topic>(below(2)), random() % 3, id % 3, OperationId{id}};
    if (all.erase(label) > 0) {
      recent->remove(label);
    } else {
      all.insert(label);
      recent->add(label);
    }
    recent->advance();
    if (below(100) == 0) {
      recent.emplace(database, run_size);
    }

    const LabelSearch search{
        label.group,           label.name,      static_cast<LabelSearch::Kind>(below(2)), below(4),
        OperationId{below(8)}, 1 + random() % 8};
    std::vector<OperationId> found;
    tables.queue_labelled(found, search);
    recent->amend(found, search);
    ASSERT_EQ(found, found_among(all, search)) << "at turn " << turn;
  }
  EXPECT_GT(database.integer("SELECT count(*) FROM labels"), 0);
  EXPECT_LE(database.integer("SELECT count(*) FROM recent_labels"), std::int64_t{4 * run_size});
}

}  // namespace
}  // namespace picket::test
