#pragma once

#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "policy/message/body_hasher.hpp"

namespace picket::fuzz {

inline void require(bool holds, const char* property) {
  if (!holds) {
    throw std::logic_error(std::string("broken property: ") + property);
  }
}

inline std::string_view take_line(std::string_view& input) {
  const auto [line, rest] = cut(input, '\n');
  input = rest;
  return line;
}

using Pieces = std::vector<std::string_view>;

/// `text` in short pieces. Where it is cut depends on its size alone, so an input replays.
inline Pieces pieces_of(std::string_view text) {
  std::minstd_rand random(text.size());
  Pieces pieces;
  while (!text.empty()) {
    pieces.push_back(text.substr(0, 1 + random() % (random() % 2 == 0 ? 2 : 24)));
    text.remove_prefix(pieces.back().size());
  }
  return pieces;
}

inline Digest digest_of(const std::unique_ptr<BodyHasher>& hasher, const Pieces& pieces) {
  for (const std::string_view piece : pieces) {
    hasher->append(piece);
  }
  return hasher->finish();
}

inline Headers one_header(std::string_view name, std::string_view value) {
  Headers headers;
  headers.add(name, value);
  return headers;
}

inline std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

/// `data` in the chunked coding, with `extension` after each size.
inline std::string in_chunks(std::string_view data, std::string_view extension) {
  constexpr std::string_view digits = "0123456789abcDEF";
  Pieces pieces = pieces_of(data);
  pieces.emplace_back();
  std::string coded;
  for (const std::string_view piece : pieces) {
    coded.append({digits[piece.size() / 16], digits[piece.size() % 16]}).append(extension);
    coded.append("\r\n").append(piece).append("\r\n");
  }
  return coded;
}

}  // namespace picket::fuzz
