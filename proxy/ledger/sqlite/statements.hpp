#pragma once

#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::sqlite {

std::string_view statement_for(Write kind);
extern const Searches searches;

}  // namespace picket::ledger::sqlite
