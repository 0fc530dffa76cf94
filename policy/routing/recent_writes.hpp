#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "policy/base/bytes.hpp"
#include "policy/base/digest.hpp"

namespace picket {

/// The fingerprints of one thread's latest small writes, each with its key and all the bytes that
/// it was made from. A retry with the same bytes then needs no parsing or hashing. When it is full,
/// it forgets them all.
class RecentWrites {
 public:
  struct Write {
    const Digest& key_hash;
    std::string_view head;  // as far as it counts in a fingerprint
    std::string_view body;
  };

  std::optional<Digest> find(const Write& write) const;
  void keep(const Write& write, const Digest& fingerprint);

 private:
  Bytes records_;
  std::vector<std::uint32_t> starts_;  // where their heads start, by their keys; 0 for none
};

}  // namespace picket
