#include "proxy/ledger/store/damage.hpp"

#include <fmt/core.h>

#include <utility>

namespace picket::ledger {

void DamageLog::note(std::string_view table, std::string_view row, std::string_view about) {
  constexpr std::size_t most_named = 1000;
  const std::string place = fmt::format("table {}, {}", table, row);
  const std::scoped_lock lock(mutex_);
  if (named_.size() > most_named || !named_.insert(place).second) {
    return;
  }
  lines_.push_back(
      named_.size() > most_named
          ? "more records in the ledger are damaged than this log names"
          : fmt::format("a record in the ledger is damaged, and what needs it is refused: {}{}",
                        place, about));
}

std::vector<std::string> DamageLog::take_lines() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(lines_, {});
}

Refusal refuse_for_damage(std::string_view what) {
  Refusal refusal(Code::ledger_unavailable,
                  fmt::format("the ledger's record of {} is damaged", what));
  refusal.advice = "Nothing was forwarded. Ask an operator to mend the ledger.";
  return std::move(refusal).retry_if(false);
}

}  // namespace picket::ledger
