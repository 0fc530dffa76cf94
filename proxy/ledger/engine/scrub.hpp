#pragma once

#include "proxy/ledger/engine/transaction.hpp"

namespace picket::ledger {

/// Decides whether the store's files are rid of all that was deleted before it was first asked.
/// If not, asking has done a further step.
inline constexpr Chore<bool, Scrub*> scrub{
    [](Transaction& transaction, Scrub* const& progress) -> Decision<bool> {
      return transaction.store().scrub(*progress);
    }};

}  // namespace picket::ledger
