#include "policy/protocols/protocol.hpp"

#include "policy/base/spelling.hpp"

namespace picket {

std::span<const Protocol* const> protocols() {
  static const std::array all{&plain_http(), &s3_protocol(), &mcp_protocol(), &graphql_protocol()};
  return all;
}

Result<const Protocol*> find_protocol(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>({"http", "s3", "mcp", "graphql"});
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end()) {
    return Error{"must be " + list_words(names)};
  }
  return protocols()[static_cast<std::size_t>(found - names.begin())];
}

}  // namespace picket
