#pragma once

#include <string>
#include <string_view>

#include "policy/base/digest.hpp"
#include "policy/message/message.hpp"
#include "policy/routing/identity.hpp"

namespace picket {

/// Authorization, X-Api-Key, Api-Key and Cookie, which no template may store.
bool is_credential_header(std::string_view name);

/// The other headers by which services know a caller.
bool adds_to_credential(std::string_view name);

/// The text by which the upstream knows the caller. It must never be stored or logged.
std::string credential_of(const Headers& headers, Version version);

/// What is stored in a credential's place. Salting with the key means that one credential looks
/// different in each operation.
Digest conceal(std::string_view credential, const Digest& key_hash);

}  // namespace picket
