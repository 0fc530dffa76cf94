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

/// The users, by their ids, at the two ends of a connection within this machine.
struct LocalUsers {
  std::uint32_t node = 0;
  std::optional<std::uint32_t> peer;  // absent if it cannot be told
};

/// The caller of the API, by its bearer secret. With no secrets configured, those who could read
/// the ledger's file anyway are operators: the node's own user and root. All others are workers,
/// and a request that a web page on another site could have made is refused.
Checked<const Caller*> identify_api_caller(const Headers& headers, std::span<const Secret> secrets,
                                           const LocalUsers& users);

/// The answer to a worker that makes an operator's call.
Refusal operators_only(std::span<const Secret> secrets);

/// Only names that DNS cannot point elsewhere count.
bool is_loopback_host(std::string_view authority);
/// Whether a web page that is not from `host` has made the request.
bool has_foreign_origin(const Headers& headers, std::string_view host);

}  // namespace picket
