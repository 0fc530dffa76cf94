#pragma once

#include <memory>
#include <string>

#include "proxy/ledger/store.hpp"

namespace picket::ledger {

/// `location` is a SQLite file's path, or a postgresql:// URL. Throws StoreError.
std::unique_ptr<Store> open_store(const std::string& location);

/// The location for a message: without any password.
std::string describe_store(const std::string& location);

}  // namespace picket::ledger
