#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "proxy/ledger/store/store.hpp"
#include "proxy/net/clocks.hpp"

namespace picket::ledger::sqlite {

struct Options {
  std::filesystem::path path;
  Log log;                   // may be null
  bool takes_moved = false;  // opens even a file that `migrate` has marked as moved

  // The rest is for tests.
  std::function<Time()> wall_clock = net::system_time;  // read once, when the ledger is opened
  std::function<Duration()> boot_clock = net::time_since_boot;
  std::string vfs;
  std::size_t key_run_size = 131'072;
};

/// Opens the ledger in a file, upgrades it or creates it. Throws StoreError.
///
/// Its clock starts from the system's, or from the last commit if that is later, and then runs
/// steadily. So a step of the system's clock ends no lease, settles no attempt and frees no key.
std::unique_ptr<Store> open(Options options);

}  // namespace picket::ledger::sqlite
