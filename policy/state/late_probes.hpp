#pragma once

#include <unordered_map>

#include "policy/routing/route.hpp"
#include "policy/state/ruling.hpp"

// Giving a probe to a write whose route had none when it was sent. A later write with the same URL
// spoils a probe, so this takes three steps:
//
//   1. `arm_late`: from now on each such write spoils it, as it would any. It cannot be made yet.
//   2. `Rivals` looks through the ledger for those that came before step 1.
//   3. `clear_late`: it is spoiled, or it can be made.
namespace picket {

struct LateProbe {
  OperationId operation = OperationId::none;
  ProbePlan plan;
  std::string route;
  std::uint64_t route_mark = 0;
};

/// Nothing unless the operation is open, can have a probe, and has not been through step 3.
std::optional<LateProbe> late_probe_for(const Operation& operation, const Routes& routes);

Ruling<Done> arm_late(const Operation& operation, const LateProbe& late);

/// What step 2 has found for one operation.
struct Clearance {
  OperationId operation = OperationId::none;
  Digest url_hash;
  OperationId rival = OperationId::none;
};

Ruling<Done> clear_late(const Operation& operation, const Clearance& clearance, Time now);

/// Finds later writes with the probe URLs of some operations. One whose own URL cannot be told
/// counts only if it is the same request.
class Rivals {
 public:
  /// `routes` must outlive it.
  explicit Rivals(const Routes& routes) : routes_(routes) {}

  void watch(const Operation& operation, const ProbePlan& plan);
  std::size_t size() const { return watched_.size(); }

  /// Each operation of the ledger must be noted, unless it is of no concern.
  bool is_concerned_by(const Operation& other) const;
  void note(const Operation& other);

  /// For those that it has watched, which it then forgets.
  std::vector<Clearance> take_clearances();

 private:
  using Admitted = std::pair<Time, OperationId>;

  struct Watched {
    Admitted at;
    Digest url_hash;
    Digest fingerprint;
  };

  Digest name_of(const Operation& other) const;

  const Routes& routes_;
  std::vector<Watched> watched_;
  Time earliest_ = never;
  /// By URL and by fingerprint. Two are kept, as one may be the watched operation itself.
  std::unordered_map<Digest, std::array<Admitted, 2>> latest_;
};

/// Why no probe of an unknown operation can be sent, in words that many operations share. Empty if
/// one can.
std::string why_unprobed(const Operation& operation, const Routes& routes);

}  // namespace picket
