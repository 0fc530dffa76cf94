#pragma once

#include <cstdint>

#include "policy/base/digest.hpp"

namespace picket {

/// Of the rules by which fingerprints and credentials are made. An operation is compared by those
/// that it was stored under, so what a version gives for a request must never change.
enum class Version : std::uint8_t { first = 1, second = 2, latest = second };

/// What tells the retries of a keyed write from other requests.
struct Identity {
  Digest fingerprint;
  Digest credential;

  bool operator==(const Identity&) const = default;
};

/// A few bits of two parts of a fingerprint, so that a refusal can say where two requests differ.
struct Hints {
  std::uint16_t query = 0;
  std::uint16_t headers = 0;
};

}  // namespace picket
