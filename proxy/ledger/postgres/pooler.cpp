#include "proxy/ledger/postgres/pooler.hpp"

#include "proxy/ledger/postgres/url.hpp"

namespace picket::ledger::postgres {

void check_has_session(Connection& connection, const std::string& url, std::size_t skipped) {
  // Each text is a prepared statement of its own, which another session would not have.
  const auto session = connection.integer("SELECT pg_backend_pid() AS before");
  if (session == connection.backend()) {
    return;  // a pooler makes up the id that it greets with
  }
  // It gives a second client either the session that was used last, or the next in turn.
  Connection other(connect(url, skipped));
  if (other.integer("SELECT pg_backend_pid()") == session ||
      connection.integer("SELECT pg_backend_pid() AS after") != session) {
    throw StoreError(
        "a pooler in transaction or statement mode stands before the database; connect directly,"
        " or through one in session mode");
  }
}

}  // namespace picket::ledger::postgres
