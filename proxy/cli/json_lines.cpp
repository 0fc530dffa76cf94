#include "proxy/cli/json_lines.hpp"

#include <fmt/core.h>

#include <fstream>
#include <vector>

#include "policy/base/text.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/net/file.hpp"

namespace picket::cli {
namespace {

constexpr std::size_t longest_json_line = mib;

std::optional<std::string> take_json_line(std::string_view line, std::size_t number,
                                          const LineTaker& take) {
  const auto json = ExactJson::parse(line);
  if (!json) {
    return json.error().message;
  }
  if (json->kind() != ExactJson::Kind::object) {
    return "each line must be one JSON object";
  }
  return take(*json, number);
}

}  // namespace

void read_json_lines(const std::string& path, const LineTaker& take) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  std::vector<char> buffer(longest_json_line + 2);  // with a CR and the final zero
  std::size_t number = 1;
  for (; file.getline(buffer.data(), std::ssize(buffer)); ++number) {
    const std::string_view line(buffer.data(),
                                static_cast<std::size_t>(file.gcount()) - (file.eof() ? 0 : 1));
    if (is_blank(line)) {
      continue;
    }
    if (const auto problem = take_json_line(line, number, take)) {
      throw UsageError(fmt::format("{}: {}", name_line(path, number), *problem));
    }
  }
  if (!file.is_open() || file.bad()) {
    throw UsageError(fmt::format("cannot read {}: {}", quote(path), net::last_error()));
  }
  if (!file.eof()) {
    throw UsageError(fmt::format("{}: the line is longer than {}", name_line(path, number),
                                 format_size(longest_json_line)));
  }
}

bool is_blank(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const std::size_t start = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  return text.find_first_not_of(" \t\r\n", start) == std::string_view::npos;
}

std::string name_line(const std::string& path, std::size_t line) {
  return fmt::format("{}:{}", path == "-" ? "standard input" : path, line);
}

}  // namespace picket::cli
