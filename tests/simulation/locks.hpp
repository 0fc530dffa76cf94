#pragma once

#include <algorithm>
#include <vector>

#include "proxy/ledger/store/cluster.hpp"

namespace picket::simulation {

/// A transaction at the shared database. No two have the same.
enum class SessionId : std::uint64_t {};

/// Advisory locks, with fair queues as in PostgreSQL: a request is granted once no earlier one,
/// granted or not, conflicts with it.
class Locks {
 public:
  void request(SessionId owner, ledger::Lock lock) { requests_.push_back({owner, lock}); }

  bool is_granted(SessionId owner, ledger::Lock lock) const {
    for (const auto& [other, earlier] : requests_) {
      if (earlier.name == lock.name && other == owner &&
          earlier.is_exclusive >= lock.is_exclusive) {
        return true;
      }
      if (earlier.name == lock.name && other != owner &&
          (earlier.is_exclusive || lock.is_exclusive)) {
        return false;
      }
    }
    return false;
  }

  bool try_take(SessionId owner, ledger::Lock lock) {
    request(owner, lock);
    const bool has_it = is_granted(owner, lock);
    if (!has_it) {
      requests_.pop_back();
    }
    return has_it;
  }

  /// Whether another transaction has all the locks that it has asked for.
  bool has_other_runner(SessionId owner) const {
    const auto runs = [this](SessionId session) {
      return std::ranges::all_of(requests_, [&](const Request& it) {
        return it.owner != session || is_granted(session, it.lock);
      });
    };
    return std::ranges::any_of(
        requests_, [&](const Request& it) { return it.owner != owner && runs(it.owner); });
  }

  void release(SessionId owner) {
    std::erase_if(requests_, [&](const Request& it) { return it.owner == owner; });
  }

 private:
  struct Request {
    SessionId owner;
    ledger::Lock lock;
  };

  std::vector<Request> requests_;  // in order of arrival
};

}  // namespace picket::simulation
