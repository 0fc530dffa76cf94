#include "policy/message/multipart.hpp"

#include <algorithm>
#include <functional>

#include "policy/base/percent.hpp"

namespace picket {
namespace {

constexpr std::size_t most_parts = 100'000;

/// The values of the parameter `name` in a header such as: form-data; name="a"; filename="b;c".
std::vector<std::string> parameter_values(std::string_view header, std::string_view name) {
  std::vector<std::string> values;
  for (std::string_view rest = cut(header, ';').second; !rest.empty();) {
    const std::string_view own = trim(rest.substr(0, rest.find_first_of("=;")));
    rest = trim(rest.substr(std::min(rest.find_first_of("=;"), rest.size())));
    rest = trim(rest.substr(rest.starts_with('=') ? 1 : 0));
    std::string value(trim(cut(rest, ';').first));
    if (rest.starts_with('"')) {
      value.clear();
      for (rest.remove_prefix(1); !rest.empty() && rest.front() != '"'; rest.remove_prefix(1)) {
        rest.remove_prefix(rest.front() == '\\' && rest.size() > 1 ? 1 : 0);
        value += rest.front();
      }
    }
    if (iequals(own, name)) {
      values.push_back(std::move(value));
    } else if (own.ends_with('*') && iequals(own.substr(0, own.size() - 1), name)) {
      values.push_back(percent_decode(value.substr(value.rfind('\'') + 1)));
    }
    rest = cut(rest, ';').second;
  }
  return values;
}

Result<FormPart> parse_part(std::string_view text) {
  // It starts with the end of its delimiter's line.
  const std::size_t end = text.find("\r\n\r\n");
  if (end == std::string_view::npos || !trim(text).starts_with("\r\n")) {
    return Error{"a part has no head whose lines end in CRLF"};
  }
  FormPart part{.head = text.substr(0, end), .content = text.substr(end + 4)};
  std::vector<std::string> names;
  for (const std::string_view line : split(part.head, '\n')) {
    if (line.starts_with(' ') || line.starts_with('\t')) {
      return Error{"a part's head has a folded line"};
    }
    if (const auto [name, value] = cut(cut(line, '\r').first, ':');
        iequals(trim(name), "Content-Disposition")) {
      std::ranges::move(parameter_values(value, "name"), std::back_inserter(names));
    }
  }
  if (names.empty() || std::ranges::count(names, names.front()) != std::ssize(names)) {
    return Error{"a part has no name, or two"};
  }
  part.name = std::move(names.front());
  return part;
}

}  // namespace

std::string_view boundary_of(const Headers& headers) {
  for (const std::string_view parameter : split(headers.get("Content-Type").value_or(""), ';')) {
    const auto [name, written] = cut(parameter, '=');
    if (iequals(trim(name), "boundary")) {
      return unquoted(trim(written));
    }
  }
  return {};
}

Result<std::vector<FormPart>> parse_multipart(const Headers& headers, std::string_view body) {
  const std::vector<std::string> boundaries =
      parameter_values(headers.get("Content-Type").value_or(""), "boundary");
  if (boundaries.size() != 1 || boundaries.front().empty() || boundaries.front().size() > 256) {
    return Error{"its Content-Type does not give one boundary"};
  }
  const std::string delimiter = "--" + boundaries.front();
  const std::boyer_moore_horspool_searcher searcher(delimiter.begin(), delimiter.end());
  const auto find_delimiter = [&] {
    return static_cast<std::size_t>(std::search(body.begin(), body.end(), searcher) - body.begin());
  };
  std::vector<FormPart> parts;
  for (bool is_preamble = true; parts.size() < most_parts; is_preamble = false) {
    const std::string_view text = body.substr(0, find_delimiter());
    if (text.size() == body.size() || !(text.ends_with("\r\n") || (is_preamble && text.empty()))) {
      return Error{"a boundary is missing, or is not on a line of its own"};
    }
    if (!is_preamble) {
      auto part = parse_part(text.substr(0, text.size() - 2));
      if (!part) {
        return part.error();
      }
      parts.push_back(std::move(*part));
    }
    body.remove_prefix(text.size() + delimiter.size());
    if (body.starts_with("--") && find_delimiter() == body.size()) {
      return parts;
    }
  }
  return Error{"it has too many parts"};
}

}  // namespace picket
