#pragma once

#include <optional>
#include <string>

#include "policy/base/period.hpp"
#include "policy/state/operation.hpp"

namespace picket {

/// Which operations a call is about. Each term that is given must hold; an empty text is none.
struct Selection {
  std::string key;
  std::string key_prefix;
  std::optional<FenceName> fence;
  std::optional<State> state;
  std::string route;
  std::string origin;
  std::string scope;  // never to be stored or logged
  std::optional<unsigned> status;
  Period period;

  bool is_empty() const { return *this == Selection{}; }

  /// For a list, where `status` and `period` are about the operation's status and creation.
  bool has(const Operation& operation) const;

  /// Whether a verdict on all of the selection takes the operation in: it is unknown or pending.
  /// The verdict would close each open attempt, so `status` and `period` must hold for each.
  bool has_unresolved(const Operation& operation) const;

  bool operator==(const Selection&) const = default;
};

}  // namespace picket
