#include "proxy/ledger/open.hpp"

#include "proxy/ledger/sqlite/sqlite_store.hpp"

namespace picket::ledger {

std::unique_ptr<Store> open_store(const std::string& location) {
  return sqlite::open({.path = location});
}

std::string describe_store(const std::string& location) { return quote(location); }

}  // namespace picket::ledger
