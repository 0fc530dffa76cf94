#pragma once

#include <sys/types.h>

#include <string>

#include "tests/support/temp_folder.hpp"

namespace picket::test {

/// A PostgreSQL server of this process's own, on a socket in a temporary folder.
class PostgresServer {
 public:
  /// Starts at the first call, and ends with the process.
  static PostgresServer& shared();

  PostgresServer(const PostgresServer&) = delete;
  PostgresServer& operator=(const PostgresServer&) = delete;
  ~PostgresServer();

  /// The URL of a new, empty database.
  std::string create_database();

 private:
  PostgresServer();

  std::string url_of(const std::string& database) const;
  void wait_until_ready() const;

  TempFolder folder_;
  pid_t process_ = 0;
  int databases_ = 0;
};

}  // namespace picket::test
