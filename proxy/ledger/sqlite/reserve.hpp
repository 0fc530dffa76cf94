#pragma once

#include <filesystem>

#include "proxy/ledger/store/store.hpp"
#include "proxy/net/file.hpp"

namespace picket::ledger::sqlite {

/// Room on the ledger's disk that nobody else can take, as a file with no name. Even deleting rows
/// needs room, so without it a full disk would stay full. It is given up when the disk is nearly
/// full, and taken again once there is room for it and for more work.
class Reserve {
 public:
  explicit Reserve(const std::filesystem::path& ledger);

  /// Looks at the disk, and gives up or takes the reserve if it is time to.
  Room check();

 private:
  bool take(std::uint64_t bytes);

  std::filesystem::path folder_;
  net::File file_;
  bool is_held_ = false;
};

}  // namespace picket::ledger::sqlite
