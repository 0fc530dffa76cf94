#pragma once

#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::postgres {

/// A statement that takes a whole run of rows, as Arrays of `types`.
struct Writing {
  Write kind;
  std::string_view text;
  std::string_view types;
};

/// Null for a kind that is written row by row, with the standard SQL of sqlite/statements.cpp.
const Writing* writing_of(Write kind);

}  // namespace picket::ledger::postgres
