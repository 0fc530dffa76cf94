#include "proxy/ledger/open.hpp"

#include "proxy/ledger/postgres/postgres_store.hpp"
#include "proxy/ledger/postgres/url.hpp"
#include "proxy/ledger/sqlite/sqlite_store.hpp"

namespace picket::ledger {

std::unique_ptr<Store> open_store(const std::string& location, const Log& log) {
  return postgres::is_url(location) ? postgres::open({.url = location, .log = log})
                                    : sqlite::open({.path = location, .log = log});
}

bool is_url(std::string_view location) { return postgres::is_url(location); }
std::optional<Error> check_url(const std::string& url) { return postgres::check_url(url); }

std::string describe_store(const std::string& location) {
  return postgres::is_url(location) ? postgres::describe_url(location) : quote(location);
}

}  // namespace picket::ledger
