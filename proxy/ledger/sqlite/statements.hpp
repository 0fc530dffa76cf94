#pragma once

#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::sqlite {

std::string_view statement_for(Write kind);

/// SQLite's searches are standard SQL, so a store with the same tables and indexes can use them.
class StandardReader : public Reader {
 protected:
  using Reader::Reader;

  const Searches& searches() const override;
  std::string in_order(std::string_view text, Cursor cursor) const override;
};

}  // namespace picket::ledger::sqlite
