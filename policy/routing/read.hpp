#pragma once

#include <variant>

#include "policy/routing/intent.hpp"

namespace picket {

/// It needs no ledger.
struct Pass {};

/// Its intent is to be put before the ledger.
struct Apply {};

/// It must be read again, with its whole body. So a slow client holds nothing in the ledger.
struct NeedsBody {
  std::uint64_t limit = 0;  // a larger one gets `body_too_large`
  bool needs_bytes = false;
  bool needs_digest = false;  // for which the bytes will do
  std::uint64_t needed_start =
      0;  // how many of its first bytes, even if it is too large to look into
};

/// What the rules make of a request.
struct Reading {
  /// As `read_request`, for one who keeps it elsewhere: it is large to move.
  Reading(RequestHead&& head, const std::optional<Body>& body, const Routes& routes,
          std::span<const Secret> secrets, RecentDigests* recent_digests = nullptr);

  Request request;
  Intent intent;
  std::variant<Pass, Apply, NeedsBody, Refusal, Response> next;
};

/// Finds a request's route, caller, fences, key and fingerprint. Without the body, it refuses what
/// can be refused from the head alone. The routes and the secrets must outlive the result.
Reading read_request(RequestHead head, const std::optional<Body>& body, const Routes& routes,
                     std::span<const Secret> secrets);

/// For a body that is over the limit of its NeedsBody.
Refusal body_too_large(const Request& request);

}  // namespace picket
