#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/result.hpp"
#include "policy/message/host_port.hpp"

namespace picket {

/// The value of an --allow: HOST or HOST:PORT, in which * is any text.
class AllowedHosts {
 public:
  static Result<AllowedHosts> parse(std::string_view text);

  bool has(const HostPort& server) const;
  /// The port that it spells out, or else 80 and 443.
  std::vector<std::uint16_t> ports() const;

 private:
  std::string name_;
  std::string port_;  // empty for 80 and 443
};

}  // namespace picket
