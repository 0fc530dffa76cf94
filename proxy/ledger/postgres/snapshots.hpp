#pragma once

#include <mutex>

#include "proxy/ledger/postgres/connection.hpp"
#include "proxy/ledger/postgres/postgres_store.hpp"
#include "proxy/ledger/postgres/whereabouts.hpp"

namespace picket::ledger::postgres {

/// The connections that only read. They follow the store's own from server to server.
class PostgresSnapshots final : public Snapshots {
 public:
  PostgresSnapshots(const Options& options, const Whereabouts& store, DamageLog& log)
      : options_(options), store_(store), log_(log) {}

  void read(Horizon horizon, const Use& use) override;

 private:
  struct Session {
    std::unique_ptr<Connection> connection;
    int store_backend = 0;  // when it was made
  };

  Session take_session();
  Header begin(Connection& connection, Horizon horizon) const;

  const Options& options_;
  const Whereabouts& store_;
  DamageLog& log_;
  std::mutex mutex_;
  std::vector<Session> idle_;  // one for each thread that reads
};

}  // namespace picket::ledger::postgres
