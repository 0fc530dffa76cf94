#pragma once

#include <memory>
#include <optional>
#include <string>

#include "policy/base/result.hpp"

struct pg_conn;

namespace picket::ledger::postgres {

bool is_url(std::string_view location);
/// The error never repeats the URL, which may hold a password.
std::optional<Error> check_url(const std::string& url);
/// Its hosts and database, for a message.
std::string describe_url(const std::string& url);

using Handle = std::unique_ptr<pg_conn, void (*)(pg_conn*)>;

std::size_t count_hosts(const std::string& url);

/// Connects to the first of the URL's hosts that takes writes, leaving out the first `skipped`.
/// Throws StoreError.
Handle connect(const std::string& url, std::size_t skipped);

/// libpq's message, as one line.
std::string one_line(std::string_view message);

}  // namespace picket::ledger::postgres
