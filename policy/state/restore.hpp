#pragma once

#include <string>

#include "policy/state/ruling.hpp"

namespace picket {

/// The counters for a ledger that may have lost commits: past all that it can have given out,
/// and past `other`, which is what is still known of the lost part.
///
/// They move to the clock's microseconds. No ledger gives out a million values a second, so they
/// stay behind the clock, and the next jump passes them again, even from the same old backup.
Counters jump(Counters last, const Counters& other, Time now);

/// Such a ledger starts over. It says so and pauses, ends the lease of each claimed task, and
/// trusts neither an attempt in flight nor a probe of any open operation.
Changes start_over(const std::string& why);
Changes start_over(const Fence& claimed, const std::string& why, const Context& context);
Changes start_over(const Operation& open, Time now);

/// Why no probe of such an operation proves anything.
inline constexpr std::string_view may_lack_later_write = "the ledger may have lost a later write";

}  // namespace picket
