#include "proxy/net/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <limits>

#include "policy/base/text.hpp"
#include "policy/message/target.hpp"

namespace picket::net {

Result<Address> Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const auto port =
      colon == std::string_view::npos ? std::nullopt : parse_decimal(text.substr(colon + 1));
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) {
    host = host.substr(1, host.size() - 2);
  }
  if (!port || *port > std::numeric_limits<std::uint16_t>::max() || host.empty() ||
      !is_authority(host) || is_bracketed != (host.find(':') != std::string_view::npos)) {
    return Error{
        fmt::format("{} is not an address like 127.0.0.1:8080 or [::1]:8080", quote(text))};
  }
  return Address{std::string(host), static_cast<std::uint16_t>(*port)};
}

std::string Address::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

bool Address::is_numeric() const {
  in6_addr either{};
  return inet_pton(AF_INET, host.c_str(), &either) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &either) == 1;
}

bool Address::is_loopback() const {
  in6_addr v6{};
  return iequals(host, "localhost") || (is_numeric() && host.starts_with("127.")) ||
         (inet_pton(AF_INET6, host.c_str(), &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

}  // namespace picket::net
