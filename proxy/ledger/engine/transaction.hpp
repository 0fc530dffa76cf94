#pragma once

#include "policy/state/duplicates.hpp"
#include "proxy/ledger/engine/audit_trail.hpp"
#include "proxy/ledger/engine/loader.hpp"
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
/// what they decide. The object serves one transaction after another. Unless the ledger is shared,
/// it keeps recent rows between them.
class Transaction {
  Store& store_;
  Cluster* const cluster_ = store_.cluster();
  Loader loader_;
  Duplicates duplicates_;

 public:
  using Naming = std::function<void(Needs&)>;

  Transaction(Store& store, Duration keep_finished);

  /// With the whole ledger to itself.
  Header begin();
  /// On a shared ledger, with the locks and rows that `name` names directly. Nothing has begun if
  /// that takes the whole ledger.
  bool begin_beside(const Naming& name);
  void commit();

  /// Forgets everything that was read or changed.
  void discard();

  /// Loads what `name` names, in as few round trips as it can.
  void prefetch(const Naming& name);

  /// Gives nothing if the command lacks a lock, and has changed nothing then. See `lacking`.
  template <class T, class Request>
  std::optional<Decision<T>> run(const Command<T, Request>& command, const Request& request) {
    Found found;
    while (true) {
      Needs needs = loader_.needs(found, context);
      command.needs(needs, request);
      if (needs.is_met()) {
        offer_ids();
        Ruling<T> ruling = command.decide(needs.rows, context, request);
        if (auto refusal = check_room(ruling.changes, command.work)) {
          return *refusal;
        }
        if (apply(ruling.changes, needs)) {
          return std::move(ruling.decision);
        }
      }
      if (const std::optional<Refusal>& refusal = needs.missing().refusal) {
        return *refusal;
      }
      if (!fetch(needs.missing(), found)) {
        return std::nullopt;
      }
    }
  }

  template <class T, class Request>
  std::optional<Decision<T>> run(const Chore<T, Request>& chore, const Request& request) {
    return chore.perform(*this, request);
  }

  /// For upkeep. It drops changes for which it lacks a lock.
  void apply(Changes&& changes);
  bool try_lock(Lock lock);

  /// For upkeep: rows that a search has just found. They follow later changes.
  /// One that another node has locked is left out. So is a damaged one, which is then not due for
  /// an hour, so that it keeps no other from its turn.
  std::vector<const Operation*> load(const std::vector<OperationId>& ids);
  std::vector<const Fence*> load(const std::vector<FenceName>& names);
  /// Of a task that has been loaded.
  void bring_up_to_date(const FenceName& task);

  /// The store, with all changes so far written to it.
  Store& store();
  Reader& reader() { return store().reader(); }

  const HeldLocks& held() const { return loader_.held; }

  Context context;
  Room room;
  UnitOfWork work;
  AuditTrail trail;
  std::vector<Lock> lacking;  // for the last command that could not run

 private:
  void take(const Header& header);
  void offer_ids();
  std::optional<Refusal> check_room(const Changes& changes, Work kind) const;
  bool apply(Changes& changes, Needs& needs);
  void add_followers(Changes& changes, Needs& needs) const;
  bool load(Needs::Missing& missing, Loader::Locks how = Loader::Locks::try_for);
  bool fetch(Needs::Missing& missing, Found& found);
  void postpone(Write kind, Value row);
};

}  // namespace picket::ledger
