#pragma once

#include "proxy/ledger/store/held_locks.hpp"
#include "proxy/ledger/store/row_cache.hpp"

namespace picket::ledger {

/// What was searched for on behalf of one command. Unlike rows, it is not kept for the next.
struct Found {
  std::optional<std::vector<OperationId>> due_probes;
};

/// The ledger as a command sees it, with the changes of all commands before it. It may read only
/// what it has named.
class Rows {
 public:
  Rows(const RowCache& cache, const Found& searched, const Drawn* drawn = nullptr)
      : found(searched), damage(cache.damage), cache_(cache), drawn_(drawn) {}

  FenceView fence(const FenceName& name) const;
  const TaskNotes& notes(const FenceName& task) const;

  /// Each is null if there is none.
  const Operation* operation(OperationId id) const;
  const Operation* latest_with_key(const Digest& key_hash) const;
  const Receipt* receipt(const Digest& key) const;
  /// The task that its pool gives the claimant, after so many to others.
  const FenceName* first_in_line(const Claimant& claimant, std::size_t ahead = 0) const;

  LoadedResponse response(OperationId id) const;
  std::span<const OperationId> labelled(const LabelSearch& search) const;

  /// The task counter's next values, of which so many have been named.
  std::vector<std::int64_t> next_sequences(const Context& context, std::size_t count) const;

  const Found& found;
  const Damage& damage;

 private:
  const RowCache& cache_;
  const Drawn* drawn_;
};

/// What a command means to do with a fence. It is a hint, unless the command judges by holds that
/// others add under the same terms.
enum class Use : std::uint8_t { check, change };

/// Takes the names of what commands will read. A call gives what it names only while nothing is
/// missing, and else null. The command is asked again once the missing rows have come, so it can
/// name rows that it finds through others. One that names a damaged row is refused.
class Needs {
 public:
  /// What the engine must do before it asks again.
  struct Missing {
    Wanted rows;
    std::vector<FenceName> notes;
    std::vector<Digest> receipts;
    std::vector<LabelSearch> labels;
    std::map<Lines::Name, std::size_t> lines;  // for so many claimants
    std::vector<Lock> locks;
    Drawn::Counts ids{};  // that may be taken, whether they are missing or not
    std::vector<FenceName> outdated;
    std::optional<std::size_t> due_probes;
    std::optional<Refusal> refusal;  // for damage
  };

  /// `drawn` is null unless ids must be drawn.
  Needs(RowCache& cache, const HeldLocks& held, const Drawn* drawn, const Found& found,
        const Context& present)
      : rows(cache, found, drawn), context(present), cache_(cache), held_(held), drawn_(drawn) {}

  /// With its unsettled holds. If it is outdated, the engine first brings it up to date.
  std::optional<FenceView> fence(const FenceName& name, Use use = Use::check);
  const Operation* operation(OperationId id);
  const Operation* latest_with_key(const Digest& key_hash);
  const Receipt* receipt(const Digest& key);
  std::span<const OperationId> labelled(const LabelSearch& search);
  /// Each call in one batch names a further task.
  const FenceName* first_in_line(const Claimant& claimant);

  /// Of an operation that has one, and of a fence that has been named.
  void response(const Operation& operation);
  void notes(const FenceName& task);

  /// The rule may take the counter's next value, or so many.
  void next(Counter counter, std::size_t count = 1);

  /// Fills in Found, with their operations.
  void due_probes(std::size_t most);

  // The rest is for the engine.

  /// Goes on to another command, which has lacked these locks before.
  void begin_command(std::span<const Lock> lacked);
  /// From now on it gives nothing, so it learns only the rows that requests name directly.
  void go_blind() { is_blind_ = true; }
  /// Names what must be locked before these are stored.
  void changes(const Changes& changes);
  void lock(Lock lock);

  /// Whether all that the command has named is in `rows`.
  bool is_met() const { return is_met_; }
  Missing& missing() { return missing_; }

  const Rows rows;
  const Context& context;

 private:
  Missing& lack();
  std::pair<const FenceName, RowCache::FenceEntry>* entry_of(const FenceName& name, Use use);
  void holds(std::span<const Hold> some, std::span<const Hold> but_for);

  RowCache& cache_;
  const HeldLocks& held_;
  const Drawn* drawn_;
  Missing missing_;
  std::map<Lines::Name, std::size_t> claimants_;
  bool is_met_ = true;
  bool is_blind_ = false;
};

/// Lets a rule look into either Needs or Rows.
template <class Source>
class LookupIn final : public Lookup {
 public:
  explicit LookupIn(Source& source) : source_(source) {}

  std::span<const OperationId> find(const LabelSearch& search) override {
    return source_.labelled(search);
  }
  const Operation* operation(OperationId id) override { return source_.operation(id); }

 private:
  Source& source_;
};

/// Whether a command may have the disk's last room.
enum class Work : std::uint8_t { ends, starts };

/// A question that may change the ledger. It names its rows, and then decides purely.
template <class T, class R>
struct Command {
  using Answer = T;
  using Request = R;

  void (*needs)(Needs&, const Request&);
  Ruling<T> (*decide)(const Rows&, const Context&, const Request&);
  Work work = Work::ends;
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
