#include "policy/routing/carrier.hpp"

#include "policy/base/base64.hpp"
#include "policy/base/percent.hpp"

namespace picket {

Checked<std::optional<Carried>> read_proxy_credentials(const Headers& headers) {
  constexpr std::string_view header = "Proxy-Authorization";
  const auto [scheme, encoded] = cut(headers.get(header).value_or(""), ' ');
  if (headers.repeats(header)) {
    return Refusal(Code::bad_token, "the Proxy-Authorization header is repeated");
  }
  if (!iequals(scheme, "Basic")) {
    return std::nullopt;
  }
  const std::string credentials = base64_decode(trim(encoded)).value_or("");
  const std::size_t colon = credentials.rfind(':');
  if (colon == std::string::npos || !parse_token(credentials.substr(colon + 1))) {
    return Refusal(Code::bad_token, "the proxy credentials are not NAME:TOKEN");
  }
  return Carried{credentials.substr(0, colon), credentials.substr(colon + 1)};
}

Checked<std::optional<Carried>> take_path_prefix(Target& target) {
  constexpr std::string_view start = "/_picket/";
  const std::string_view path = target.raw_path();
  if (!path.starts_with(start)) {
    return std::nullopt;
  }
  const auto [name, after_name] = cut(path.substr(start.size()), '/');
  const std::string_view token = cut(after_name, '/').first;
  if (token.empty()) {
    return Refusal(Code::bad_token, "the path does not start with /_picket/NAME/TOKEN");
  }
  const std::size_t size = start.size() + name.size() + 1 + token.size();
  Carried carried{percent_decode(name), percent_decode(token), std::string(path.substr(0, size))};
  auto rest = Target::parse((size == path.size() ? "/" : "") + target.as_sent.substr(size));
  rest->authority = std::move(target.authority);
  target = std::move(*rest);
  return carried;
}

}  // namespace picket
