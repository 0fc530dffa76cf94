#pragma once

#include <string>
#include <string_view>

// The bytes of a `record` column, the same in each store. codec.cpp describes them.
// Both functions exist for Operation, Fence, Receipt, Finding, Event and ResponseHead.

namespace picket::ledger {

template <class Record>
std::string encode(const Record& record);

/// Throws StoreError if the bytes are damaged.
template <class Record>
Record decode(std::string_view bytes);

}  // namespace picket::ledger
