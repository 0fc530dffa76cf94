#include "proxy/ledger/postgres/migrate.hpp"

#include <fmt/core.h>

#include "policy/base/text.hpp"
#include "proxy/cli/commands.hpp"
#include "proxy/ledger/postgres/url.hpp"
#include "proxy/ledger/store/sql.hpp"

namespace picket::cli {
namespace {

namespace postgres = ledger::postgres;

int migrate(const Arguments& arguments) {
  const std::string& from = arguments.get("--from");
  const std::string& to = arguments.get("--to");
  if (from.find("://") != std::string::npos) {
    throw UsageError("--from: must be the path of a SQLite file");
  }
  if (const auto error = postgres::check_url(to)) {
    throw UsageError("--to: " + error->message);
  }
  auto shown_at = std::chrono::steady_clock::now();
  const auto show = [&](const postgres::Progress& progress) {
    const auto now = std::chrono::steady_clock::now();
    if (progress.is_checked || now - shown_at >= std::chrono::seconds(1)) {
      shown_at = now;
      fmt::print("{}: {} of {} rows{}\n", progress.table, progress.copied, progress.total,
                 progress.is_checked ? ", checked" : "");
      std::fflush(stdout);
    }
  };
  try {
    postgres::migrate(from, to, show);
  } catch (const ledger::StoreError& error) {
    throw std::runtime_error(fmt::format("cannot migrate {} to {}: {}", quote(from),
                                         postgres::describe_url(to), error.what()));
  }
  fmt::print(
      "The ledger is now in {}.\nNever serve from {} again: it would have fences of its own.\n",
      postgres::describe_url(to), printable(from));
  return 0;
}

}  // namespace

void add_migrate_command(Commands& commands) {
  constexpr auto required = Option::Kind::required;
  commands.push_back(
      {"migrate",
       "Move a stopped node's ledger to PostgreSQL",
       "picket migrate --from picket.db --to postgresql://picket@localhost/picket",
       {{"--from", "PATH", "The SQLite ledger", required},
        {"--to", "URL", "A database whose ledger is empty, or not yet there", required}},
       migrate});
}

}  // namespace picket::cli
