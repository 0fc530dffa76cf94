#pragma once

#include <filesystem>

#include "tests/simulation/link.hpp"
#include "tests/support/disk.hpp"

namespace picket::simulation {

/// One node's ledger: the real SQLite store on a simulated disk. Its transactions take no time.
class LoneDatabase final : public Database {
 public:
  LoneDatabase(World& world, const std::filesystem::path& folder);

  std::unique_ptr<Link> connect() override;
  std::pair<ledger::Loaded, Time> peek(const FenceName& fence) override;

 private:
  class LoneLink;

  void open();
  void crash();

  World& world_;
  std::filesystem::path path_;
  test::Disk disk_;
  std::unique_ptr<ledger::Store> store_;  // null while the node is down
  Time clock_;                            // of the latest transaction
};

}  // namespace picket::simulation
