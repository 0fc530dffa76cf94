// picket backup, restore and migrate.

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "policy/base/text.hpp"
#include "proxy/cli/client.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/ledger/postgres/migrate.hpp"
#include "proxy/ledger/postgres/url.hpp"
#include "proxy/ledger/sqlite/backup_file.hpp"
#include "proxy/ledger/sqlite/restore.hpp"
#include "proxy/ledger/store/sql.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::cli {
namespace {

namespace fs = std::filesystem;
namespace postgres = ledger::postgres;

/// An older backup under the same name stays until the new one is whole. A ledger must stay too.
void check_can_replace(const fs::path& path) {
  if (fs::exists(path) &&
      (!fs::is_regular_file(path) ||
       (fs::file_size(path) % 512 != ledger::sqlite::seal_bytes && !fs::is_empty(path)))) {
    throw std::runtime_error(quote(path.string()) + " exists, and is not an earlier backup");
  }
}

int backup(const Arguments& arguments) {
  const Client client(arguments);
  const fs::path path = arguments.get("FILE");
  check_can_replace(path);
  std::string draft = path.string() + ".partial-XXXXXX";
  const net::File file(::mkostemp(draft.data(), O_CLOEXEC));
  const auto cannot_write = [&] {
    return fmt::format("cannot write {}: {}", quote(path.string()), net::last_error());
  };
  if (!file) {
    throw std::runtime_error(cannot_write());
  }
  const std::unique_ptr<const char, int (*)(const char*)> unlinker(draft.c_str(), ::unlink);

  http::Fetch request = client.get("/v1/backup");
  request.timeout.span = std::chrono::hours(1);  // the node copies all of it before it answers
  request.sink = [&](std::string_view piece) {
    return file.write_all(piece) ? std::nullopt : std::optional(Error{cannot_write()});
  };
  client.call(request);
  if (ledger::sqlite::check_seal(file) == fs::file_size(draft)) {
    throw std::runtime_error("the answer is not a picket backup");
  }
  if (::fsync(file.get()) != 0) {
    throw std::runtime_error(cannot_write());
  }
  fs::rename(draft, path);
  ledger::sqlite::sync_folder_of(path);

  const Json written = {{"file", path.string()}, {"bytes", fs::file_size(path)}};
  return client.print(written, [&](const Json& /*written*/) {
    fmt::print("Wrote {} bytes to {}.\n", fs::file_size(path), printable(path.string()));
  });
}

int restore(const Arguments& arguments) {
  const std::string& file = arguments.get("FILE");
  const std::string& path = arguments.get("--ledger");
  if (path.empty() || path.find("://") != std::string::npos) {
    throw UsageError("--ledger: must be the path of a SQLite file");
  }
  ledger::sqlite::Restored restored;
  try {
    restored = ledger::sqlite::restore(file, path);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot restore {}: {}", quote(file), error.what()));
  }
  fmt::print("Restored {} as it was at {}.\n", printable(path), format_time(restored.last_commit));
  if (restored.replaced) {
    fmt::print("What was there is kept as {}.\n", printable(restored.replaced->string()));
  }
  fmt::print(
      "Leases ended: {}. Operations that are unknown: {}. No token will be issued twice.\n\n"
      "All that happened after that time is lost:\n"
      "  - a write made since is sent again if it is retried;\n"
      "  - an outside fence raised since takes older tokens until it is raised again;\n"
      "  - a task added since is gone, and one completed since is open again. If a worker still\n"
      "    writes for one that is gone, free its name: picket fences reset NAME 0 --note TEXT\n\n"
      "The next node holds writes back for its longest finite settle, so that those that are\n"
      "still under way can end.\n",
      restored.ended_leases, restored.open_operations);
  return 0;
}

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
    postgres::migrate(from, to, show, telemetry::log_message);
  } catch (const ledger::StoreError& error) {
    throw std::runtime_error(fmt::format("cannot migrate {} to {}: {}", quote(from),
                                         postgres::describe_url(to), error.what()));
  }
  fmt::print("The ledger is now in {}.\n{} is marked as moved, and no node will serve from it.\n",
             postgres::describe_url(to), printable(from));
  return 0;
}

}  // namespace

void add_backup_commands(Commands& commands) {
  constexpr auto required = Option::Kind::required;
  commands.push_back({"backup", "Save a running node's SQLite ledger",
                      "picket backup ledger.backup",
                      with_client_options({{"FILE", "", "Where to write it", required}}), backup});
  commands.push_back(
      {"restore",
       "Put a backup in the place of a stopped node's ledger",
       "picket restore ledger.backup --ledger picket.db",
       {{"FILE", "", "The backup", required},
        {"--ledger", "PATH", "The ledger to replace or create", required, "PICKET_LEDGER"}},
       restore});
  commands.push_back(
      {"migrate",
       "Move a stopped node's ledger to PostgreSQL",
       "picket migrate --from picket.db --to postgresql://picket@localhost/picket",
       {{"--from", "PATH", "The SQLite ledger", required},
        {"--to", "URL", "A database whose ledger is empty, or not yet there", required}},
       migrate});
}

}  // namespace picket::cli
