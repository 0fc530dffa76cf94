#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"

namespace picket::net {

struct Address {
  std::string host;  // a name or an IP address, without brackets
  std::uint16_t port = 0;

  /// Reads HOST:PORT, with an IPv6 address in brackets.
  static Result<Address> parse(std::string_view text);

  std::string text() const;
  bool is_numeric() const;
  bool is_loopback() const;

  bool operator==(const Address&) const = default;
};

}  // namespace picket::net
