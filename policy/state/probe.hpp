#pragma once

#include <optional>
#include <string>

#include "policy/base/time.hpp"
#include "policy/names.hpp"
#include "policy/routing/probe_rule.hpp"

namespace picket {

/// What a GET of a probe's URL gave.
struct Observation {
  unsigned status = 0;  // 0 without an answer
  Digest body;          // of JSON, by value
  std::string excerpt;
};

enum class Proof : std::uint8_t { no_proof, applied, nothing };

constexpr auto spellings(Proof /*tag*/) {
  return std::to_array<std::string_view>({"no_proof", "applied", "nothing"});
}

struct Evidence {
  Proof proof = Proof::no_proof;
  std::string reason;
  Observation observation;
  Time at;
};

/// An operation's probe, and what it has found.
struct Probe {
  ProbePlan plan;
  std::optional<Observation> before;  // for `changed`
  std::string spoiled;                // why it can prove nothing any more; empty while it can
  std::uint32_t count = 0;
  Time next_at;  // `never` while a late probe awaits its clearance
  std::optional<Evidence> latest;
};

/// Writes with one probe URL find each other by holds on two names that no fence can have.
/// Each open attempt holds the lane, as it would a fence.
inline FenceName lane_of(const ProbePlan& plan) { return {"\x01lane/" + plan.url_hash.hex()}; }
/// An operation holds the watch for as long as a later write would spoil its probe.
inline FenceName watch_of(const ProbePlan& plan) { return {"\x01watch/" + plan.url_hash.hex()}; }

}  // namespace picket
