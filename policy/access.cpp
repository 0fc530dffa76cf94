#include "policy/access.hpp"

#include <fmt/core.h>

#include "policy/routing/request.hpp"

namespace picket {
namespace {

const Caller* anyone() {
  static const Caller caller;
  return &caller;
}

/// Compares digests, and all of them, so the time taken tells nothing about any secret.
Checked<const Caller*> holder_of(std::string_view presented, std::span<const Secret> secrets) {
  const Digest digest = sha256(presented);
  const Caller* holder = nullptr;
  for (const Secret& secret : secrets) {
    if (same_secret(secret.digest, digest)) {
      holder = &secret.caller;
    }
  }
  if (holder == nullptr) {
    return Refusal(Code::unauthorized, "the secret is not known");
  }
  return holder;
}

}  // namespace

bool is_loopback_host(std::string_view authority) {
  if (authority.starts_with('[')) {
    return cut(authority, ']').first == "[::1";
  }
  const std::string_view host = cut(authority, ':').first;
  return iequals(host, "localhost") ||
         (host.starts_with("127.") &&
          host.find_first_not_of("0123456789.") == std::string_view::npos);
}

bool has_foreign_origin(const Headers& headers, std::string_view host) {
  return std::ranges::any_of(headers.values("Origin"), [&](std::string_view origin) {
    return !iequals(origin, fmt::format("http://{}", host)) &&
           !iequals(origin, fmt::format("https://{}", host));
  });
}

std::optional<Refusal> Caller::check(const FenceName& fence) const {
  if (may_see(fence.text)) {
    return std::nullopt;
  }
  return Refusal(Code::forbidden,
                 fmt::format("this secret is for names that start with {}", quote(prefix)));
}

Checked<const Caller*> identify_client(const Headers& headers, Access access,
                                       std::span<const Secret> secrets) {
  const auto presented = headers.get(access_header);
  if (presented && !secrets.empty()) {
    return holder_of(*presented, secrets);
  }
  if (access == Access::required) {
    return Refusal(Code::unauthorized, "this path needs a secret in the Picket-Access header");
  }
  return anyone();
}

Checked<const Caller*> identify_api_caller(const Headers& headers, std::span<const Secret> secrets,
                                           const LocalUsers& users) {
  if (!secrets.empty()) {
    const auto [scheme, presented] = cut(headers.get("Authorization").value_or(""), ' ');
    if (!iequals(scheme, "Bearer")) {
      return Refusal(Code::unauthorized, "the API needs the header Authorization: Bearer SECRET");
    }
    return holder_of(trim(presented), secrets);
  }
  const std::string_view host = headers.get("Host").value_or("localhost");
  if (!is_loopback_host(host)) {
    return Refusal(Code::forbidden,
                   "with no secrets configured, the API answers to loopback hosts only");
  }
  if (has_foreign_origin(headers, host)) {
    return Refusal(Code::forbidden,
                   "with no secrets configured, the API takes no calls from other origins");
  }
  static const Caller other_user{.role = Role::worker};
  return users.peer == users.node || users.peer == 0U ? anyone() : &other_user;
}

Refusal operators_only(std::span<const Secret> secrets) {
  if (!secrets.empty()) {
    return {Code::forbidden, "this call is for operators"};
  }
  Refusal refusal(Code::forbidden,
                  "this call is for operators, and with no secrets configured only the node's own "
                  "user and root are");
  refusal.advice =
      "Call as one of them, or add a [[secret]] with role = \"operator\" to the node's settings "
      "and send that.";
  return refusal;
}

}  // namespace picket
