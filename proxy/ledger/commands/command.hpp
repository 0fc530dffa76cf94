#pragma once

#include "proxy/ledger/queries/board.hpp"
#include "proxy/ledger/store/row_cache.hpp"

namespace picket::ledger {

/// What was searched for on behalf of one command. Unlike rows, it is not kept for the next.
struct Found {
  std::optional<std::vector<Stored<Receipt>>> receipts;  // one at most
  std::optional<TaskCard> card;                          // as `fill_in` leaves it
  std::optional<std::vector<OperationId>> due_probes;
  Line line;
};

/// The ledger as a command sees it, with the changes of all commands before it. It may read only
/// what it has named.
class Rows {
 public:
  Rows(const RowCache& cache, const Found& searched)
      : found(searched), damage(cache.damage), cache_(cache) {}

  FenceView fence(const FenceName& name) const;

  /// Each is null if there is none.
  const Operation* operation(OperationId id) const;
  const Operation* latest_with_key(const Digest& key_hash) const;
  std::shared_ptr<const Response> response(OperationId id) const;

  const Found& found;
  const Damage& damage;

 private:
  const RowCache& cache_;
};

/// Takes the names of what a command will read. A call gives what it names only while nothing is
/// missing, and else null. The command is asked again once the missing rows have come, so it can
/// name rows that it finds through others. One that names a damaged row is refused.
class Needs {
 public:
  /// What the engine must do before it asks again.
  struct Missing {
    Wanted rows;
    std::vector<FenceName> lapsed;
    std::optional<Digest> receipt;
    std::optional<FenceName> card;
    std::optional<std::size_t> due_probes;
    const Claimant* line = nullptr;
    std::optional<Refusal> refusal;  // for damage
  };

  /// For a whole batch it gives nothing, so it learns only the rows that requests name directly.
  Needs(RowCache& cache, const Found& found, const Context& present, bool is_for_batch = false)
      : rows(cache, found), context(present), cache_(cache), is_met_(!is_for_batch) {}

  /// With its unsettled holds. If its lease's time is up, the engine ends the lease first.
  std::optional<FenceView> fence(const FenceName& name);
  const Operation* operation(OperationId id);
  const Operation* latest_with_key(const Digest& key_hash);

  /// Of an operation that has one.
  void response(const Operation& operation);

  /// These fill in Found. The card and the probes come with their operations.
  void receipt(const Digest& key);
  void card(const FenceName& task);
  void due_probes(std::size_t most);
  void more_of_line(const Claimant& claimant);

  /// Whether all that has been named is in `rows`.
  bool is_met() const { return is_met_; }
  const Missing& missing() const { return missing_; }

  const Rows rows;
  const Context& context;

 private:
  Missing& lack();

  RowCache& cache_;
  Missing missing_;
  bool is_met_;
};

/// A question that may change the ledger. It names its rows, and then decides purely.
template <class T, class R>
struct Command {
  using Answer = T;
  using Request = R;

  void (*needs)(Needs&, const Request&);
  Ruling<T> (*decide)(const Rows&, const Context&, const Request&);
};

/// The same ruling, but with `answer(changes)` for its yes.
template <class T, class Yes>
Ruling<T> with_answer(Ruling<Yes> ruling, auto answer) {
  if (auto* const refusal = std::get_if<Refusal>(&ruling.decision)) {
    return {std::move(*refusal), std::move(ruling.changes)};
  }
  if (auto* const wait = std::get_if<Wait>(&ruling.decision)) {
    return {std::move(*wait), std::move(ruling.changes)};
  }
  return {answer(ruling.changes), std::move(ruling.changes)};
}

}  // namespace picket::ledger
