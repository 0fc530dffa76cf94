#include "policy/message/mending.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace picket {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

/// Transfer codings that leave the body as it is. The last three are MIME's.
constexpr auto idle_codings =
    std::to_array<std::string_view>({"identity", "none", "binary", "8bit", "7bit"});
constexpr auto compressing_codings = std::to_array<std::string_view>({"gzip", "x-gzip", "deflate"});

/// A line ends in LF, after any number of CRs.
std::string_view take_sloppy_line(std::string_view& text) {
  const auto [line, rest] = cut(text, '\n');
  text = rest;
  return line.substr(0, line.find_last_not_of('\r') + 1);
}

std::string without_controls(std::string_view text) {
  std::string clean(text);
  std::ranges::replace_if(clean, [](char c) { return !is_header_value({&c, 1}); }, ' ');
  return std::string(trim(clean));
}

bool is_folded(std::string_view line) { return line.starts_with(' ') || line.starts_with('\t'); }

bool starts_with_framing_name(std::string_view line) {
  return istarts_with(trim(line), "Content-Length") ||
         istarts_with(trim(line), "Transfer-Encoding");
}

std::optional<Error> read_status_line(std::string_view line, MendedHead& mended) {
  const std::string_view version = line.substr(0, line.find_first_of(" \t"));
  const bool is_http_1 = version.size() == 8 && istarts_with(version, "HTTP/1.") &&
                         decimal_digits.find(version.back()) != std::string_view::npos;
  // A script that copies the head of an answer which it has fetched may copy this version.
  if (!is_http_1 && !iequals(version, "HTTP/2") && !iequals(version, "HTTP/2.0")) {
    return Error{"it starts with " + quote(line)};
  }
  std::string_view rest = trim(line.substr(version.size()));
  const std::string_view digits = rest.substr(0, rest.find_first_not_of(decimal_digits));
  if (digits.size() != 3 || digits.front() == '0') {
    return Error{"its status is not a number from 100 to 999"};
  }
  rest.remove_prefix(digits.size());
  if (rest.starts_with('.')) {  // the substatus of IIS, as in 401.2
    rest.remove_prefix(std::min(rest.find_first_not_of(decimal_digits, 1), rest.size()));
  }
  mended.head.status = static_cast<unsigned>(parse_decimal(digits).value_or(0));
  mended.head.reason = without_controls(rest);
  mended.is_http_1_0 = !is_http_1 || version.back() == '0';
  return std::nullopt;
}

/// Refuses lines where the head could end, or that hide a framing header from some readers.
std::optional<Error> check_lines(std::string_view text) {
  for (std::size_t number = 0; !text.empty(); ++number) {
    const std::string_view line = take_sloppy_line(text);
    const std::vector<std::string_view> parts = split(line, '\r');
    if (std::any_of(parts.begin() + 1, parts.end(), starts_with_framing_name) ||
        (number == 1 && is_folded(line) && starts_with_framing_name(line))) {
      return Error{"a header that frames its body is not on a line of its own"};
    }
    const bool is_field = line.find(':') != std::string_view::npos && !line.starts_with('\r');
    if (number > 0 && !line.empty() && !is_folded(line) && !is_field) {
      return Error{"its head has a line that is no header: " + quote(line)};
    }
  }
  return std::nullopt;
}

/// Also reads "+5" and "5 bytes".
std::optional<std::uint64_t> read_sloppy_length(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  const std::string_view digits = text.substr(0, text.find_first_of(" \t;"));
  const auto length = parse_decimal(digits);
  const bool is_alone = text.find_first_of(decimal_digits, digits.size()) == std::string_view::npos;
  return length && is_alone && *length <= std::numeric_limits<std::int64_t>::max() ? length
                                                                                   : std::nullopt;
}

/// The length that all Content-Length headers agree on.
std::optional<std::uint64_t> agreed_length(const Headers& headers) {
  const std::vector<std::string_view> lengths = headers.list("Content-Length");
  const auto first = lengths.empty() ? std::nullopt : read_sloppy_length(lengths.front());
  const auto agrees = [&](std::string_view other) { return read_sloppy_length(other) == first; };
  return std::ranges::all_of(lengths, agrees) ? first : std::nullopt;
}

struct TransferCodings {
  bool is_chunked = false;
  std::vector<std::string> compressions;
};

/// A server that says "chunked" twice has a layer too many that adds the header, not the chunks.
Result<TransferCodings> read_transfer_codings(const Headers& headers) {
  TransferCodings codings;
  for (const std::string_view coding : headers.list("Transfer-Encoding")) {
    if (iequals(coding, "chunked")) {
      codings.is_chunked = true;
    } else if (is_one_of(coding, compressing_codings) && !codings.is_chunked) {
      codings.compressions.emplace_back(coding);
    } else if (!is_one_of(coding, idle_codings)) {
      return Error{"picket cannot read its Transfer-Encoding " + quote(coding)};
    }
  }
  return codings;
}

std::optional<Error> mend_framing(Headers& headers, bool has_body) {
  const auto codings = has_body ? read_transfer_codings(headers) : TransferCodings{};
  if (!codings) {
    return codings.error();
  }
  const auto length = agreed_length(headers);
  // Chunks outrank a length (RFC 9112, section 6.3), and fail by themselves if they are none.
  if (has_body && !codings->is_chunked && headers.has("Content-Length") &&
      (!length || !codings->compressions.empty())) {
    return Error{"its Content-Length is not one number, or not that of its body"};
  }
  headers.remove("Content-Length");
  headers.remove("Transfer-Encoding");
  // The same bytes, under the name that clients know how to undo.
  for (const std::string& compression : codings->compressions) {
    headers.add("Content-Encoding", compression);
  }
  if (codings->is_chunked) {
    headers.add("Transfer-Encoding", "chunked");
  } else if (length) {
    headers.add("Content-Length", std::to_string(*length));
  }
  return std::nullopt;
}

/// Whether each line ends in one CRLF, and those that frame the body are just the mended one.
bool has_strict_framing(std::string_view text, const MendedHead& mended) {
  const Headers& headers = mended.head.headers;
  const bool is_chunked = headers.has("Transfer-Encoding");
  const std::string_view name = is_chunked ? "Transfer-Encoding" : "Content-Length";
  const std::string wanted = std::string(name).append(": ").append(headers.get(name).value_or(""));
  std::size_t framing_lines = 0;
  while (!text.empty()) {
    const std::size_t before = text.size();
    const std::string_view line = take_sloppy_line(text);
    if (before - text.size() != line.size() + 2 ||
        (starts_with_framing_name(line) && (++framing_lines > 1 || !iequals(line, wanted)))) {
      return false;
    }
  }
  return !(is_chunked && mended.is_http_1_0);
}

}  // namespace

Result<MendedHead> mend_head(std::string_view text, bool answers_head) {
  // Some servers put an empty line after an interim answer, or after a body.
  const std::size_t start = std::min(text.find_first_not_of("\r\n"), text.size());
  std::string_view lines = text.substr(start);
  MendedHead mended;
  if (auto error = read_status_line(take_sloppy_line(lines), mended)) {
    return *error;
  }
  if (auto error = check_lines(text.substr(start))) {
    return *error;
  }
  mended.head.headers = mend_fields(lines);
  const bool has_body = !answers_head && !is_bodiless(mended.head.status);
  if (auto error = mend_framing(mended.head.headers, has_body)) {
    return *error;
  }
  mended.has_mended_framing = start > 0 || !has_strict_framing(text, mended);
  return mended;
}

Headers mend_fields(std::string_view lines) {
  Headers fields;
  while (!lines.empty()) {
    const std::string_view line = take_sloppy_line(lines);
    const auto [name, start] = cut(line, ':');
    std::string value = without_controls(start);
    while (is_folded(lines)) {
      value.append(1, ' ').append(without_controls(take_sloppy_line(lines)));
    }
    if (name.size() < line.size() && !is_folded(line) && is_http_token(trim(name))) {
      fields.add(trim(name), trim(value));
    }
  }
  return fields;
}

}  // namespace picket
