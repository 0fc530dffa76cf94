#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace picket {

class Parts;
struct Response;

/// The start of a request's query and body, in clear.
struct Excerpt {
  /// It is part of its operation's record, of which lists and upkeep load hundreds at once.
  static constexpr std::uint64_t most_kept = std::uint64_t{64} * 1024;

  std::string query;
  std::string body;  // without its codings, if they can be taken off
  bool is_cut = false;
  std::string content_type;

  /// Of at most `most_bytes` in all, of which the query gets the first.
  static Excerpt of(std::string_view query, const Parts& request, std::uint64_t most_bytes);

  bool operator==(const Excerpt&) const = default;
};

inline constexpr std::size_t brief_bytes = 1024;

/// The start of a message as one text, by which a worker can tell what it was. It has
/// stars for the values of fields that are named like credentials.
std::string brief_of(std::string_view query, const Parts& request);
std::string brief_of(const Response& response);

}  // namespace picket
