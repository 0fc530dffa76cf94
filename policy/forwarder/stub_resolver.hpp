#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace picket {

/// The name server of an isolated command. It asks nobody, and gives each name an IPv4 address of
/// its own, so that the address of a connection tells the forwarder which host is meant.
class StubResolver {
 public:
  /// 198.18.0.1. The names' addresses follow it, in a range that RFC 2544 keeps off the Internet.
  static constexpr std::uint32_t own_address = 0xc6120001;
  static constexpr std::size_t most_names = 16'384;

  /// The reply to a DNS datagram. There is none to one that is no query.
  std::optional<std::string> answer(std::string_view query);
  /// The name that was given this address, or else the address itself.
  std::string host_at(std::string_view address) const;

 private:
  std::optional<std::uint32_t> address_for(const std::string& name);

  std::map<std::string, std::uint32_t> addresses_;
  std::vector<const std::string*> names_;  // the map's keys, in the order of their addresses
};

}  // namespace picket
