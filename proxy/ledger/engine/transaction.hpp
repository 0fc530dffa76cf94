#pragma once

#include "policy/state/duplicates.hpp"
#include "proxy/ledger/commands/command.hpp"
#include "proxy/ledger/engine/audit_trail.hpp"
#include "proxy/ledger/engine/unit_of_work.hpp"

namespace picket::ledger {

class Transaction;

/// A question that works on the transaction itself, as the steps of a backup do.
template <class T, class R>
struct Chore {
  using Answer = T;
  using Request = R;

  Decision<T> (*perform)(Transaction&, const Request&);
};

/// Stands between the questions of one batch and the store: it fetches what they name, and stores
/// what they decide. The object serves one transaction after another, and keeps recent rows between
/// them.
class Transaction {
 public:
  Transaction(Store& store, Duration keep_finished);

  Header begin();
  void commit();

  /// Forgets everything that was read or changed.
  void discard();

  /// Loads in one step the rows that `name(needs)` names directly.
  void prefetch(auto name) {
    const Found nothing;
    Needs needs(cache_, nothing, context, true);
    name(needs);
    load(needs.missing().rows);
  }

  template <class T, class Request>
  Decision<T> run(const Command<T, Request>& command, const Request& request) {
    Found found;
    while (true) {
      Needs needs(cache_, found, context);
      command.needs(needs, request);
      if (needs.is_met()) {
        Ruling<T> ruling = command.decide(needs.rows, context, request);
        apply(std::move(ruling.changes));
        return std::move(ruling.decision);
      }
      fetch(needs.missing(), found);  // first, as the entries that `needs` has made read as absent
      if (const std::optional<Refusal>& refusal = needs.missing().refusal) {
        return *refusal;
      }
    }
  }

  template <class T, class Request>
  Decision<T> run(const Query<T, Request>& query, const Request& request) {
    catch_up(query.awaits);
    Checked<T> answer = query.read(reader(), context, request);
    return answer ? Decision<T>(std::move(*answer)) : answer.error();
  }

  template <class T, class Request>
  Decision<T> run(const Chore<T, Request>& chore, const Request& request) {
    return chore.perform(*this, request);
  }

  void apply(Changes&& changes);

  /// For upkeep: rows that a search has just found. They follow later changes.
  /// A damaged one is left out, and is not due for an hour, so that it keeps no other from its
  /// turn.
  std::vector<const Operation*> load(const std::vector<OperationId>& ids);
  std::vector<const Fence*> load(const std::vector<FenceName>& names);

  /// The store, with all changes so far written to it.
  Store& store();
  Reader& reader() { return store().reader(); }

  /// The bytes of the responses that it has read or written.
  std::size_t response_bytes() const { return cache_.response_bytes; }

  Context context;
  UnitOfWork work;
  AuditTrail trail;

 private:
  void load(const Wanted& wanted);
  void fetch(const Needs::Missing& missing, Found& found);
  void catch_up(Awaits awaits);
  void postpone(Write kind, Value row);

  Store& store_;
  RowCache cache_;
  Duplicates duplicates_;
};

}  // namespace picket::ledger
