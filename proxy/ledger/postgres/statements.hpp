#pragma once

#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::postgres {

/// With `types`, one statement takes a whole run of rows, as Arrays. Without, it takes one.
struct Writing {
  Write kind;
  std::string_view text;
  std::string_view types;
};

const Writing& writing_of(Write kind);
extern const Searches searches;

}  // namespace picket::ledger::postgres
