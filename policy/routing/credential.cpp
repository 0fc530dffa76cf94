#include "policy/routing/credential.hpp"

#include <array>

namespace picket {
namespace {

constexpr auto explicit_headers =
    std::to_array<std::string_view>({"Authorization", "X-Api-Key", "Api-Key"});
constexpr std::string_view fallback_header = "Cookie";

constexpr NameSet other_headers(
    std::to_array<std::string_view>({"Circle-Token",        "DD-Application-Key",
                                     "Deploy-Token",        "Fastly-Key",
                                     "Job-Token",           "Private-Token",
                                     "Remote-User",         "Token",
                                     "X-Auth-Email",        "X-Auth-Key",
                                     "X-Auth-Request-User", "X-Consul-Token",
                                     "X-Figma-Token",       "X-Forwarded-User",
                                     "X-Functions-Key",     "X-Nomad-Token",
                                     "X-Remote-User",       "X-Token",
                                     "X-Vault-Token",       "X-Webauth-User"}));
/// Whole words, in which a name may end.
constexpr NameSet other_endings(std::to_array<std::string_view>(
    {"Access-Token", "Account-Token", "Admin-Secret", "Api-Key", "ApiKey", "Api-Secret",
     "Api-Token", "Auth-Token", "Client-Secret", "Secret-Key", "Server-Token", "Session-Token",
     "Subscription-Key", "X-Authorization"}));

/// A scheme that signs each request anew, and the parameters in it that say who signs.
struct Signed {
  std::string_view scheme;
  std::array<std::string_view, 3> ids;
};

constexpr auto signed_schemes = std::to_array<Signed>({
    {"OAuth", {"oauth_consumer_key", "oauth_token"}},
    {"Digest", {"username", "username*", "realm"}},
    {"Hawk", {"id"}},
    {"Signature", {"keyId"}},
    {"AWS4-HMAC-SHA256", {"Credential"}},
    {"AWS4-ECDSA-P256-SHA256", {"Credential"}},
});

/// Splits at the commas that are not in a quoted string, as one is in username="Doe, Jane".
std::vector<std::string_view> split_parameters(std::string_view text) {
  std::vector<std::string_view> parameters;
  std::size_t start = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); at += is_quoted && text[at] == '\\' ? 2U : 1U) {
    is_quoted = is_quoted != (text[at] == '"');
    if (text[at] == ',' && !is_quoted) {
      parameters.push_back(text.substr(start, at - start));
      start = at + 1;
    }
  }
  parameters.push_back(text.substr(start));
  return parameters;
}

/// An Authorization header without what changes from one signature to the next.
std::string stable_part(std::string_view authorization) {
  const auto [scheme, parameters] = cut(authorization, ' ');
  const auto* const found = std::ranges::find_if(
      signed_schemes, [name = scheme](const Signed& each) { return iequals(each.scheme, name); });
  // OAuth's PLAINTEXT signature is the secret itself, and the same each time.
  if (found == signed_schemes.end() || parameters.find("PLAINTEXT") != std::string_view::npos) {
    return std::string(authorization);
  }
  std::string ids;
  for (const std::string_view id : found->ids) {
    for (const std::string_view parameter : split_parameters(parameters)) {
      if (const auto [name, value] = cut(parameter, '='); !id.empty() && iequals(trim(name), id)) {
        // Amazon's has the day after the id.
        ids.append(" ").append(id).append("=").append(id == "Credential" ? cut(value, '/').first
                                                                         : unquoted(trim(value)));
      }
    }
  }
  return std::string(ids.empty() ? authorization : found->scheme) + ids;
}

void append_values(std::string& text, const Headers& headers, std::string_view name,
                   Version version) {
  for (const std::string_view value : headers.values(name)) {
    text.append(name).append(": ");
    text.append(version > Version::first && name == "Authorization" ? stable_part(value) : value)
        .append("\n");
  }
}

}  // namespace

bool is_credential_header(std::string_view name) {
  return is_one_of(name, explicit_headers) || iequals(name, fallback_header);
}

bool adds_to_credential(std::string_view name) {
  // Each ending has one word or two.
  const std::size_t last = name.rfind('-') + 1;
  const std::size_t last_two = last < 2 ? 0 : name.rfind('-', last - 2) + 1;
  const bool is_known = other_headers.has(name) || other_endings.has(name.substr(last)) ||
                        other_endings.has(name.substr(last_two));
  return is_known && !is_one_of(name, explicit_headers);
}

std::string credential_of(const Headers& headers, Version version) {
  std::string text;
  bool has_explicit = false;
  for (const std::string_view name : explicit_headers) {
    if (const auto value = headers.get(name)) {
      append_values(text, headers, name, version);
      has_explicit = has_explicit || !value->empty();
    }
  }
  if (!has_explicit) {
    append_values(text, headers, fallback_header, version);
  }
  if (version > Version::first) {
    for (const std::string& name : headers.names_where(adds_to_credential)) {
      append_values(text, headers, name, version);
    }
  }
  return text;
}

Digest conceal(std::string_view credential, const Digest& key_hash) {
  return credential.empty() ? Digest{}
                            : Hasher().append(key_hash.view()).append(credential).finish();
}

}  // namespace picket
