#include "policy/routing/credential.hpp"

#include <array>

namespace picket {
namespace {

constexpr auto explicit_headers =
    std::to_array<std::string_view>({"Authorization", "X-Api-Key", "Api-Key"});
constexpr std::string_view fallback_header = "Cookie";

void append_values(std::string& text, const Headers& headers, std::string_view name) {
  for (const std::string_view value : headers.values(name)) {
    text.append(name).append(": ").append(value).append("\n");
  }
}

}  // namespace

bool is_credential_header(std::string_view name) {
  return is_one_of(name, explicit_headers) || iequals(name, fallback_header);
}

std::string credential_of(const Headers& headers) {
  std::string text;
  bool has_explicit = false;
  for (const std::string_view name : explicit_headers) {
    append_values(text, headers, name);
    has_explicit = has_explicit || !headers.get(name).value_or("").empty();
  }
  if (!has_explicit) {
    append_values(text, headers, fallback_header);
  }
  return text;
}

Digest conceal(std::string_view credential, const Digest& key_hash) {
  return credential.empty() ? Digest{}
                            : Hasher().append(key_hash.view()).append(credential).finish();
}

}  // namespace picket
