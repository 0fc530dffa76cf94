#pragma once

#include <memory>
#include <string>

#include "proxy/ledger/store/store.hpp"

namespace picket::ledger {

/// `location` is a SQLite file's path, or a postgresql:// URL. Throws StoreError.
std::unique_ptr<Store> open_store(const std::string& location, const Log& log);

/// Whether the location is a database's URL, and what is wrong with one. The error never repeats
/// it.
bool is_url(std::string_view location);
std::optional<Error> check_url(const std::string& url);

/// The location for a message: without any password.
std::string describe_store(const std::string& location);

}  // namespace picket::ledger
