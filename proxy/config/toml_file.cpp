#include <fcntl.h>
#include <fmt/core.h>
#include <toml++/toml.h>

#include <array>
#include <cmath>
#include <cstdlib>

#include "policy/base/units.hpp"
#include "policy/json/number.hpp"
#include "proxy/config/field.hpp"
#include "proxy/net/file.hpp"

namespace picket::config {
namespace {

constexpr std::size_t largest_file = 16 * mib;

std::string read_file(const std::filesystem::path& path) {
  const net::File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 16 * kib> buffer{};
  ssize_t got = -1;
  while (file && text.size() <= largest_file &&
         (got = ::read(file.get(), buffer.data(), buffer.size())) > 0) {
    text.append(buffer.data(), static_cast<std::size_t>(got));
  }
  if (got != 0) {
    throw ConfigError(
        fmt::format("{}: cannot be read: {}", printable(path.string()),
                    got < 0 ? net::last_error() : "it is over " + format_size(largest_file)));
  }
  return text;
}

/// $${ stands for a literal ${.
std::string with_variables(std::string_view text, Field& field) {
  std::string filled;
  for (std::size_t at = text.find("${"); at != std::string_view::npos; at = text.find("${")) {
    filled += text.substr(0, at);
    const bool is_escaped = at > 0 && text[at - 1] == '$';
    text.remove_prefix(at + 2);
    if (is_escaped) {
      filled += '{';
      continue;
    }
    const std::size_t end = text.find('}');
    if (end == std::string_view::npos) {
      field.fail("${ has no closing brace; write $${ for a literal one");
    }
    const std::string variable(text.substr(0, end));
    const char* const value =
        std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe): never set
    if (value == nullptr) {
      field.fail(fmt::format("the environment variable {} is not set", quote(variable)));
    }
    field.empty_variable = *value == 0 ? variable : field.empty_variable;
    filled += value;
    text.remove_prefix(end + 1);
  }
  return filled.append(text);
}

class Converter {
 public:
  Converter(const std::filesystem::path& path, std::string_view text)
      : path_(path), lines_(split(text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0), '\n')) {}

  std::string where(const toml::source_position& position) const {
    return fmt::format("{}:{}:{}", printable(path_.string()), std::max(position.line, 1U),
                       std::max(position.column, 1U));
  }

  /// The library bounds the depth of nesting.
  Field convert(const toml::node& node, std::string_view name,
                const toml::source_position& position) const {
    Field field{.kind = Field::Kind::other,
                .name = std::string(name),
                .where = where(position),
                .folder = path_.parent_path()};
    if (const auto* const string = node.as_string()) {
      field.kind = Field::Kind::string;
      field.string = with_variables(string->get(), field);
    } else if (const auto* const integer = node.as_integer()) {
      field.kind = Field::Kind::integer;
      field.number = integer->get();
    } else if (const auto* const fraction = node.as_floating_point();
               fraction != nullptr && std::isfinite(fraction->get())) {
      field.kind = Field::Kind::fraction;
      field.string = canonical_number(fmt::format("{}", fraction->get()));
      field.spelling = number_at(node.source().begin);
    } else if (const auto* const boolean = node.as_boolean()) {
      field.kind = Field::Kind::boolean;
      field.number = boolean->get() ? 1 : 0;
    } else if (const auto* const array = node.as_array()) {
      field.kind = Field::Kind::array;
      for (const toml::node& element : *array) {
        field.children.push_back(convert(element, name, element.source().begin));
      }
    } else if (const auto* const table = node.as_table()) {
      field.kind = Field::Kind::table;
      for (const auto& [key, value] : *table) {
        field.children.push_back(convert(value, key.str(), key.source().begin));
      }
    }
    return field;
  }

 private:
  std::string_view number_at(const toml::source_position& position) const {
    std::string_view line = lines_.at(position.line - 1);
    // A column counts characters, so the later bytes of one do not count.
    for (std::size_t column = 1; column < position.column && !line.empty();) {
      line.remove_prefix(1);
      column +=
          line.empty() || (static_cast<unsigned char>(line.front()) & 0xc0U) != 0x80 ? 1U : 0U;
    }
    return line.substr(0, line.find_first_not_of("0123456789+-._eE"));
  }

  const std::filesystem::path& path_;
  std::vector<std::string_view> lines_;
};

}  // namespace

Field read_toml_file(const std::filesystem::path& path) { return read_toml(read_file(path), path); }

Field read_toml(std::string_view text, const std::filesystem::path& path) {
  const Converter converter(path, text);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || text.find('\0') < 2) {
    throw ConfigError(converter.where({1, 1}) + ": the file is UTF-16; save it as UTF-8");
  }
  try {
    return converter.convert(toml::parse(text), "", {1, 1});
  } catch (const toml::parse_error& error) {
    throw ConfigError(fmt::format("{}: {}", converter.where(error.source().begin),
                                  printable(error.description())));
  }
}

}  // namespace picket::config
