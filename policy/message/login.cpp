#include "policy/message/login.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace picket {
namespace {

constexpr auto connection_schemes = std::to_array<std::string_view>(
    {"NTLM", "Negotiate", "Nego2", "Kerberos", "GSS-Negotiate", "CredSSP", "PKU2U"});

/// Lax servers look no further than these first letters, so neither does this.
bool has_connection_scheme(std::string_view value) {
  return std::ranges::any_of(connection_schemes,
                             [&](std::string_view scheme) { return istarts_with(value, scheme); });
}

}  // namespace

bool logs_connection_in(const Headers& request) {
  if (!request.has("Authorization")) {
    return false;
  }
  for (std::size_t index = 0; index < request.size(); ++index) {
    const auto [name, value] = request[index];
    if (iequals(name, "Authorization") && has_connection_scheme(value)) {
      return true;
    }
  }
  return false;
}

bool offers_connection_login(const ResponseHead& answer) {
  return answer.status == 401 &&
         std::ranges::any_of(answer.headers.list("WWW-Authenticate"), has_connection_scheme);
}

}  // namespace picket
