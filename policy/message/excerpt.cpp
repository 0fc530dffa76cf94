#include "policy/message/excerpt.hpp"

#include <algorithm>
#include <array>

#include "policy/message/coding.hpp"
#include "policy/message/parts.hpp"

namespace picket {
namespace {

bool ends_like_credential(std::string_view text) {
  static constexpr auto endings = std::to_array<std::string_view>(
      {"token", "secret", "password", "passwd", "signature", "sig", "credential", "apikey",
       "api_key", "api-key", "access_key", "private_key", "authorization", "&key", "?key",
       // Of a card or a bank account, in a form.
       "number]", "number%5D", "cvc]", "cvc%5D"});
  const char last = text.empty() ? '\0' : text.back();
  return std::ranges::any_of(endings, [&](std::string_view ending) {
    return (ending.back() | 0x20) == (last | 0x20) && iends_with(text, ending);
  });
}

/// Where the next name may end: at an equals sign, or at a quote before a colon or a line's end.
std::size_t end_of_name(std::string_view text, std::size_t from) {
  for (; from < text.size() && text[from] != '='; ++from) {
    if (text[from] == '"') {
      const std::size_t next = text.find_first_not_of(" \t", from + 1);
      if (next != std::string_view::npos && (text[next] == ':' || text[next] == '\r')) {
        break;
      }
    }
  }
  return from;
}

/// In a query, a form of either kind, or JSON.
void mask_credentials(std::string& text) {
  for (std::size_t at = end_of_name(text, 0); at < text.size(); at = end_of_name(text, at + 1)) {
    if (!ends_like_credential(std::string_view(text).substr(0, at))) {
      continue;
    }
    const bool is_quoted = text[at] == '"';
    at = is_quoted ? text.find_first_not_of(": \t\r\n\"", at + 1) : at + 1;
    for (bool is_escaped = false; at < text.size(); ++at) {
      if (!is_escaped &&
          std::string_view(is_quoted ? "\"\r\n" : "&\"\n ").find(text[at]) != std::string::npos) {
        break;
      }
      is_escaped = std::exchange(text[at], '*') == '\\' && !is_escaped;
    }
    at = std::min(at, text.size());
  }
}

}  // namespace

std::string brief_of(std::string_view query, const Parts& request) {
  const auto decoded = request.text();
  const std::string_view body = decoded ? *decoded : request.body().bytes;
  std::string text;
  if (!query.empty()) {
    text.append("?").append(shorten(query, brief_bytes / 2)).append(body.empty() ? "" : "\n");
  }
  text += shorten(body, brief_bytes - text.size());
  mask_credentials(text);
  return text;
}

std::string brief_of(const Response& response) {
  const bool is_coded = response.head.headers.is_coded();
  std::string decoded;
  if (is_coded) {
    decode_body(response.head.headers, response.body, [&](std::string_view piece) {
      return (decoded += piece).size() > brief_bytes ? std::optional(Error{}) : std::nullopt;
    });
  }
  std::string text(shorten(is_coded ? decoded : response.body, brief_bytes));
  mask_credentials(text);
  return text;
}

Excerpt Excerpt::of(std::string_view query, const Parts& request, std::uint64_t most_bytes) {
  const auto text = request.text();
  const std::string_view body = text ? *text : request.body().bytes;
  const std::string_view kept_query = query.substr(0, most_bytes);
  const std::string_view kept_body = shorten(body, most_bytes - kept_query.size());
  return {std::string(kept_query), std::string(kept_body),
          kept_query.size() + kept_body.size() <
              query.size() + (text ? text->size() : request.body().size),
          std::string(request.headers().get("Content-Type").value_or(""))};
}

}  // namespace picket
