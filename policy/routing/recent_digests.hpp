#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "policy/base/bytes.hpp"
#include "policy/base/digest.hpp"

namespace picket {

/// The digests of one thread's latest small writes, each with all the bytes that it was made from.
/// A retry with the same bytes then needs no parsing or hashing. When it is full, it forgets all.
class RecentDigests {
 public:
  /// A key alone stands for its own hash. With a request, it stands for the fingerprint.
  struct Source {
    std::string_view key;
    std::string_view head;  // as far as it counts in a fingerprint
    std::string_view body;
  };

  std::optional<Digest> find(const Source& source) const;
  void keep(const Source& source, const Digest& digest);

 private:
  Bytes records_;
  std::vector<std::uint32_t> starts_;  // of their sources, by their keys; 0 for none
};

}  // namespace picket
