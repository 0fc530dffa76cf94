#pragma once

#include <span>

#include "policy/names.hpp"
#include "policy/routing/identity.hpp"
#include "policy/routing/request.hpp"

namespace picket {

// Fingerprints are stored, so what goes into them is part of the ledger's format: see Version.

/// Of the method, the target, a protocol's `added_headers` and the body.
Digest fingerprint(const Request& request, const Parts& parts, Version version,
                   std::span<const std::string_view> added_headers = {});

/// Whether `fingerprint` may read this body otherwise than its first version did.
bool is_body_read_anew(const Request& request, const Parts& parts);

/// By the first version and by the latest, which agree for most requests.
struct Fingerprints {
  Digest first;
  Digest latest;
};

/// As the request's protocol makes them.
Fingerprints fingerprints_of(const Request& request, const Parts& parts,
                             const std::optional<Key>& key);

/// Adds the route's `fingerprint_headers`.
void add_chosen_headers(Hasher& hasher, const Request& request);

/// Adds the path and the query.
void add_target(Hasher& hasher, const Place& place);

/// Whether the header chooses an account, an action or a part of a resource.
bool is_choosing_header(std::string_view name);

/// Such headers, and the name in a preserved Host, as lines of text.
std::string choices_of(const Request& request);

/// From the second version on, a protocol's fingerprint is extended by them. Without any it stays.
Digest with_choices(const Digest& fingerprint, std::string_view choices);

Hints hints_for(const Request& request, std::string_view choices);

}  // namespace picket
