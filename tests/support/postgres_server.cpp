#include "tests/support/postgres_server.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iterator>
#include <thread>
#include <vector>

#include "proxy/ledger/postgres/connection.hpp"

namespace picket::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr Duration patience = 60s;
/// The server refuses to run as root.
constexpr uid_t nobody = 65534;

/// Debian keeps the server's programs off the PATH, in a folder for each version.
std::string program(const std::string& name) {
  fs::path newest;
  std::error_code absent;
  for (const auto& version : fs::directory_iterator("/usr/lib/postgresql", absent)) {
    if (fs::exists(version.path() / "bin/initdb")) {
      newest = std::max(newest, version.path() / "bin");
    }
  }
  return newest / name;
}

/// The program writes to `log`, and is told to quit if this process dies.
pid_t spawn(std::vector<std::string> words, const fs::path& log) {
  if (::geteuid() == 0) {
    words.insert(words.begin(), {fmt::format("--reuid={}", nobody),
                                 fmt::format("--regid={}", nobody), "--clear-groups"});
  }
  words.insert(words.begin(), {"setpriv", "--pdeathsig=QUIT"});
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, 1, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  ::posix_spawn_file_actions_adddup2(&actions, 1, 2);
  pid_t process = 0;
  const int error =
      ::posix_spawnp(&process, "setpriv", &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "setpriv");
  }
  return process;
}

[[noreturn]] void give_up(const fs::path& log) {
  std::ifstream file(log);
  throw std::runtime_error(
      "cannot start PostgreSQL, which deploy/install-deps.sh test installs:\n" +
      std::string(std::istreambuf_iterator<char>(file), {}));
}

}  // namespace

PostgresServer& PostgresServer::shared() {
  static PostgresServer server;
  return server;
}

PostgresServer::PostgresServer() {
  const fs::path& folder = folder_.path();
  if (::geteuid() == 0 && ::chown(folder.c_str(), nobody, nobody) != 0) {
    throw std::system_error(errno, std::generic_category(), folder);
  }
  // Only the folder's owner can reach the socket, so no password is needed.
  const pid_t initdb = spawn({program("initdb"), "--username=picket", "--auth=trust", "--no-sync",
                              "--no-locale", "--encoding=UTF8", folder / "data"},
                             folder / "log");
  if (int status = 0; ::waitpid(initdb, &status, 0) != initdb || status != 0) {
    give_up(folder / "log");
  }
  process_ = spawn({program("postgres"), "-D", folder / "data", "-k", folder, "--port=5432",
                    "--listen_addresses=", "--fsync=off", "--shared_buffers=32MB"},
                   folder / "log");
  wait_until_ready();
}

PostgresServer::~PostgresServer() {
  ::kill(process_, SIGQUIT);
  ::waitpid(process_, nullptr, 0);
}

std::string PostgresServer::url_of(const std::string& database) const {
  return fmt::format("postgresql:///{}?user=picket&port=5432&host={}", database,
                     folder_.path().string());
}

void PostgresServer::wait_until_ready() const {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (std::chrono::steady_clock::now() < deadline) {
    try {
      ledger::postgres::connect(url_of("postgres"), 0);
      return;
    } catch (const ledger::StoreError&) {
      std::this_thread::sleep_for(10ms);
    }
  }
  give_up(folder_.path() / "log");
}

std::string PostgresServer::create_database() {
  const std::string name = fmt::format("ledger{}", ++databases_);
  ledger::postgres::Connection connection(ledger::postgres::connect(url_of("postgres"), 0),
                                          patience);
  connection.execute("CREATE DATABASE " + name);
  connection.finish();
  return url_of(name);
}

}  // namespace picket::test
