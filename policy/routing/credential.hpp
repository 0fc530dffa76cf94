#pragma once

#include <string>
#include <string_view>

#include "policy/base/digest.hpp"
#include "policy/message/message.hpp"

namespace picket {

bool is_credential_header(std::string_view name);

/// The text by which the upstream knows the caller: Authorization, X-Api-Key and Api-Key, or else
/// Cookie. It must never be stored or logged.
std::string credential_of(const Headers& headers);

/// What is stored in a credential's place. Salting with the key means that one credential looks
/// different in each operation.
Digest conceal(std::string_view credential, const Digest& key_hash);

}  // namespace picket
