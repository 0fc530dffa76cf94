#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"
#include "proxy/http/head.hpp"

namespace picket::http {

/// How the end of a body is marked. picket reads it by RFC 9112 section 6, refuses whatever two
/// readers could disagree on, and always writes its own.
struct Framing {
  enum class Kind : std::uint8_t { none, length, chunked, until_close };

  Kind kind = Kind::none;
  std::uint64_t length = 0;

  static Framing of_length(std::uint64_t length) { return {Kind::length, length}; }

  /// The body's size, if the head tells it.
  std::optional<std::uint64_t> size() const {
    return kind == Kind::none || kind == Kind::length ? std::optional(length) : std::nullopt;
  }

  /// Appends the header that announces this framing, if there is one.
  void append_header(Bytes& out) const;
};

Result<Framing> request_framing(const RequestHead& head);
Result<Framing> response_framing(const ParsedResponse& response, bool answers_head);

struct FramedResponse {
  ResponseHead head;
  Framing framing;
  bool is_persistent = false;  // whether another answer may follow it on its connection
};

/// Reads an answer's whole head: strictly, and only if that fails by mending it.
Result<FramedResponse> read_response_head(std::string_view text, bool answers_head);

}  // namespace picket::http
