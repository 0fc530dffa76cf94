#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "policy/base/result.hpp"
#include "policy/message/message.hpp"

// Content codings: gzip, deflate, br and zstd.
namespace picket {

/// Whether the request names each coding of the response. A client that names none is taken to
/// read none: RFC 9110 lets it have any, but curl and its like would not decode them.
bool accepts_codings(const Headers& request, const Headers& response);

using Sink = std::function<std::optional<Error>(std::string_view)>;

/// Gives `sink` the body without its codings, piece by piece, up to 256 MiB.
std::optional<Error> decode_body(const Headers& message, std::string_view body, const Sink& sink);

/// Removes the headers that describe the coded bytes.
void forget_codings(Headers& message);

}  // namespace picket
