#pragma once

#include <memory>
#include <string>

#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::postgres {

struct Options {
  std::string url;
  Log log = [](const std::string&) {};
  std::function<Time()> clock;  // for tests; else the database's
};

/// Opens the ledger in a database, upgrades it or creates it. Throws StoreError.
std::unique_ptr<Store> open(Options options);

}  // namespace picket::ledger::postgres
