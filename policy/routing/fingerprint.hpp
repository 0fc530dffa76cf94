#pragma once

#include <span>
#include <string_view>

#include "policy/base/digest.hpp"
#include "policy/routing/request.hpp"

// Fingerprints are stored, so what goes into them is part of the ledger's format: a change makes
// the retry of an operation recorded before it look like another request.

namespace picket {

/// What a protocol adds to the fingerprint, or leaves out of it.
struct FingerprintRules {
  std::span<const std::string_view> added_headers;
  std::span<const std::string_view> ignored_parameters;
};

/// Equal for two requests exactly if they are the same request.
Digest fingerprint(const Request& request, const Parts& parts, const FingerprintRules& rules = {});

/// Adds the route's `fingerprint_headers`.
void add_chosen_headers(Hasher& hasher, const Request& request);

}  // namespace picket
