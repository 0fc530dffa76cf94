#include "proxy/http/framing.hpp"

#include <fmt/format.h>

#include <limits>
#include <utility>

#include "policy/message/mending.hpp"

namespace picket::http {
namespace {

/// It may be given several times, but always alike.
std::optional<std::uint64_t> declared_length(const Headers& headers) {
  if (const auto length = parse_decimal(headers.only("Content-Length").value_or(""))) {
    return length;
  }
  const std::vector<std::string_view> lengths = headers.list("Content-Length");
  return !lengths.empty() && std::ranges::count(lengths, lengths.front()) == std::ssize(lengths)
             ? parse_decimal(lengths.front())
             : std::nullopt;
}

Result<Framing> declared_framing(const Headers& headers, bool is_http_1_0,
                                 Framing::Kind otherwise) {
  if (headers.has("Transfer-Encoding")) {
    if (headers.has("Content-Length")) {
      return Error{"both Content-Length and Transfer-Encoding are present"};
    }
    if (is_http_1_0) {
      return Error{"HTTP/1.0 has no Transfer-Encoding"};
    }
    if (headers.repeats("Transfer-Encoding") ||
        !iequals(headers.get("Transfer-Encoding").value_or(""), "chunked")) {
      return Error{"the only Transfer-Encoding that picket reads is chunked"};
    }
    return Framing{Framing::Kind::chunked};
  }
  const auto length = declared_length(headers);
  if (!length && !headers.has("Content-Length")) {
    return Framing{otherwise};
  }
  if (!length || *length > std::numeric_limits<std::int64_t>::max()) {
    return Error{"Content-Length is not one number"};
  }
  return Framing::of_length(*length);
}

FramedResponse framed(ParsedResponse&& response, Framing framing, bool is_trusted) {
  const bool may_go_on = is_trusted && framing.kind != Framing::Kind::until_close &&
                         is_persistent(response.head.headers, response.is_http_1_0);
  return {std::move(response.head), framing, may_go_on};
}

}  // namespace

void Framing::append_header(Bytes& out) const {
  if (kind == Kind::length) {
    const fmt::format_int digits(length);
    out.append("Content-Length: ", std::string_view(digits.data(), digits.size()), "\r\n");
  } else if (kind == Kind::chunked) {
    out.append("Transfer-Encoding: chunked\r\n");
  }
}

Result<Framing> request_framing(const RequestHead& head) {
  return declared_framing(head.headers, head.is_http_1_0, Framing::Kind::none);
}

Result<Framing> response_framing(const ParsedResponse& response, bool answers_head) {
  if (answers_head || is_bodiless(response.head.status)) {
    return Framing{};
  }
  return declared_framing(response.head.headers, response.is_http_1_0, Framing::Kind::until_close);
}

Result<FramedResponse> read_response_head(std::string_view text, bool answers_head) {
  if (auto strict = parse_response_head(text)) {
    if (const auto framing = response_framing(*strict, answers_head)) {
      return framed(std::move(*strict), *framing, true);
    }
  }
  auto mended = mend_head(text, answers_head);
  if (!mended) {
    return mended.error();
  }
  ParsedResponse response{.head = std::move(mended->head)};
  const auto framing = response_framing(response, answers_head);
  if (!framing) {
    return framing.error();
  }
  response.is_http_1_0 = mended->is_http_1_0;
  return framed(std::move(response), *framing, !mended->has_mended_framing);
}

}  // namespace picket::http
