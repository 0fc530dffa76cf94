#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace picket {

/// Statuses, and classes of them: 409 stands for itself, and 4 for 4xx.
struct StatusSet {
  /// A status that is named by itself outranks one that only its class names.
  enum class Match : std::uint8_t { none, by_class, exact };

  std::vector<unsigned> entries;
  bool is_default = false;  // else the settings name them

  bool names(unsigned status) const { return !is_default && has(status); }

  bool has(unsigned entry) const { return std::ranges::count(entries, entry) > 0; }

  Match match(unsigned status) const {
    if (has(status)) {
      return Match::exact;
    }
    return has(status / 100) ? Match::by_class : Match::none;
  }
};

}  // namespace picket
