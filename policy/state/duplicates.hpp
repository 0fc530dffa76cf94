#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "policy/state/admission.hpp"

namespace picket {

/// Notices a request that comes again under a new key, as from a worker that mints a key for each
/// attempt. Its memory is fixed, so under heavy load it forgets the oldest before their time.
class Duplicates {
 public:
  static constexpr Duration window = std::chrono::minutes(10);

  /// Remembers an admitted write, and gives the warning if it repeats another.
  std::optional<Event> note(const Applicant& applicant, OperationId operation, Time now);

 private:
  static constexpr std::size_t sets = 32'768;
  static constexpr std::size_t ways = 4;

  struct Entry {
    std::uint64_t request = 0;
    std::int64_t key = 0;
    OperationId operation = OperationId::none;
    Time at;
  };

  std::vector<Entry> entries_;
};

}  // namespace picket
