#include "policy/message/trailers.hpp"

#include <array>

#include "policy/message/mending.hpp"

namespace picket {
namespace {

/// RFC 9110, section 6.5.1: framing, routing, authentication, controls and the content's format.
constexpr auto header_only = std::to_array<std::string_view>(
    {"Age", "Alt-Svc", "Authorization", "Cache-Control", "Content-Encoding", "Content-Length",
     "Content-Range", "Content-Type", "Date", "Expires", "Host", "Idempotent-Replayed", "Location",
     "Pragma", "Retry-After", "Set-Cookie", "Set-Cookie2", "Vary", "WWW-Authenticate"});

}  // namespace

Headers read_trailers(std::string_view lines, std::string_view connection) {
  const Headers fields = mend_fields(lines);
  Headers kept;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const auto [name, value] = fields[index];
    if (!is_hop_by_hop(name) && !is_one_of(name, header_only) && !istarts_with(name, "Picket-")) {
      kept.add(name, value);
    }
  }
  while (!connection.empty()) {
    const auto [option, rest] = cut(connection, ',');
    kept.remove(trim(option));
    connection = rest;
  }
  return kept;
}

bool asks_for_trailers(const RequestHead& head) {
  return !head.is_http_1_0 && head.headers.lists("TE", "trailers");
}

}  // namespace picket
