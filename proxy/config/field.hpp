#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/result.hpp"
#include "policy/base/spelling.hpp"
#include "policy/base/text.hpp"
#include "policy/base/time.hpp"

namespace picket::config {

/// A bad setting. The message starts with where it is: "picket.toml:4:1: ..." or "--listen: ...".
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A value from the file, a flag or the environment, which knows where it came from.
/// Each reader throws ConfigError if the value is not of its kind.
struct Field {
  enum class Kind : std::uint8_t { string, integer, fraction, boolean, array, table, other };

  Kind kind = Kind::table;
  std::string name;
  std::string where;
  std::filesystem::path folder;  // where a relative path starts
  std::string string;
  std::string spelling;        // of a fraction, in the file
  std::string empty_variable;  // one in the string whose value is empty
  std::int64_t number = 0;     // or the boolean
  std::vector<Field> children;

  /// The problem, after where it is.
  std::string describe(std::string_view problem) const;
  [[noreturn]] void fail(std::string_view problem) const;
  void expect(Kind wanted, std::string_view problem) const;

  const std::string& text() const;
  bool boolean() const;
  bool is_false() const { return kind == Kind::boolean && number == 0; }
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  Duration duration() const;
  std::uint64_t size() const;
  std::filesystem::path path() const;
  const std::vector<Field>& elements() const;
  const std::vector<Field>& members() const;

  template <class Enum>
  Enum word() const {
    const auto value = parse_word<Enum>(kind == Kind::string ? string : "");
    if (!value) {
      fail("must be " + list_words(spellings(Enum{})));
    }
    return *value;
  }

  /// The value of something that was parsed from this field.
  template <class T>
  T accept(Result<T> parsed) const {
    if (!parsed) {
      fail(parsed.error().message);
    }
    return std::move(*parsed);
  }

  /// A table's member, or null.
  const Field* find(std::string_view member) const;
  const Field& require(std::string_view member) const;

  /// Fails on the first member that is not `known`, and names the nearest that is.
  void allow_only(std::span<const std::string_view> known) const;
  void allow_only(std::initializer_list<std::string_view> known) const {
    allow_only(std::span(known));
  }

  /// Adds a member to a table, in place of one with the same name.
  void put(Field member);
  void remove(std::string_view member);
  /// A string that no file has, and whose errors are reported here.
  Field text_member(std::string member, std::string value) const;
};

/// The members of both tables, with `above`'s in the place of those that have the same name.
Field overlaid(Field below, const Field& above);

/// How one setting is read into a `Target`.
template <class Target>
struct Setting {
  std::string_view name;
  void (*read)(Target& target, const Field& field);
};

template <class Settings>
std::vector<std::string_view> names_of(const Settings& settings,
                                       std::initializer_list<std::string_view> others = {}) {
  std::vector<std::string_view> names(others);
  for (const auto& setting : settings) {
    names.push_back(setting.name);
  }
  return names;
}

/// Reads those of the `settings` that the table has, in the order of `settings`.
template <class Settings, class Target>
void read_settings(const Settings& settings, const Field& table, Target& target) {
  for (const auto& setting : settings) {
    if (const Field* const field = table.find(setting.name)) {
      setting.read(target, *field);
    }
  }
}

/// Reads a TOML file, and fills in each ${VAR} in its strings. Throws ConfigError.
Field read_toml_file(const std::filesystem::path& path);
/// The same for a text. `path` is what errors call it.
Field read_toml(std::string_view text, const std::filesystem::path& path);

}  // namespace picket::config
