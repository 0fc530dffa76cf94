#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "policy/base/digest.hpp"
#include "policy/message/message.hpp"
#include "policy/refusal.hpp"
#include "policy/routing/route.hpp"

namespace picket {

enum class Role : std::uint8_t { worker, operator_ };  // NOLINT(readability-identifier-naming)

constexpr auto spellings(Role /*tag*/) {
  return std::to_array<std::string_view>({"worker", "operator"});
}

/// Who is asking. The default is the caller of a node that needs no secret.
struct Caller {
  std::string name;  // the secret's
  Role role = Role::operator_;
  std::string prefix;

  bool is_operator() const { return role == Role::operator_; }
  bool may_see(std::string_view fence) const { return fence.starts_with(prefix); }

  /// `forbidden` for a fence outside the prefix.
  std::optional<Refusal> check(const FenceName& fence) const;
};

/// A configured secret. Only its digest is kept.
struct Secret {
  Caller caller;
  Digest digest;
};

/// The caller of the proxy listener, by Picket-Access. The pointer lasts as long as `secrets`.
Checked<const Caller*> identify_client(const Headers& headers, Access access,
                                       std::span<const Secret> secrets);

/// The caller of the API, by its bearer secret. With no secrets configured every caller is an
/// operator, so a request that a web page on another site could have made is refused.
Checked<const Caller*> identify_api_caller(const Headers& headers, std::span<const Secret> secrets);

}  // namespace picket
