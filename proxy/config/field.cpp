#include "proxy/config/field.hpp"

#include <fmt/core.h>

#include "policy/base/units.hpp"

namespace picket::config {

std::string Field::describe(std::string_view problem) const {
  const bool is_flag = where.starts_with("--");
  return name.empty() || is_flag ? fmt::format("{}: {}", where, problem)
                                 : fmt::format("{}: {}: {}", where, printable(name), problem);
}

void Field::fail(std::string_view problem) const { throw ConfigError(describe(problem)); }

void Field::expect(Kind wanted, std::string_view problem) const {
  if (kind != wanted) {
    fail(problem);
  }
}

const std::string& Field::text() const {
  expect(Kind::string, "must be a string, in quotes");
  return string;
}

bool Field::boolean() const {
  expect(Kind::boolean, "must be true or false, without quotes");
  return number != 0;
}

std::int64_t Field::integer(std::int64_t least, std::int64_t most) const {
  if (kind != Kind::integer || number < least || number > most) {
    fail(fmt::format("must be a whole number from {} to {}", least, most));
  }
  return number;
}

Duration Field::duration() const {
  expect(Kind::string, R"(must be a duration in quotes, like "30s")");
  return accept(parse_duration(string));
}

std::uint64_t Field::size() const {
  expect(Kind::string, R"(must be a size in quotes, like "64KiB")");
  return accept(parse_size(string));
}

std::filesystem::path Field::path() const {
  if (text().empty() || has_control(string)) {
    fail("must be a path");
  }
  return folder / string;
}

const std::vector<Field>& Field::elements() const {
  expect(Kind::array, kind == Kind::table
                          ? fmt::format("must be written [[{}]], with double brackets", name)
                          : "must be a list, in square brackets");
  return children;
}

const std::vector<Field>& Field::members() const {
  expect(Kind::table, "must be a table");
  return children;
}

const Field* Field::find(std::string_view member) const {
  const auto found = std::ranges::find(members(), member, &Field::name);
  return found == children.end() ? nullptr : &*found;
}

const Field& Field::require(std::string_view member) const {
  const Field* const found = find(member);
  if (found == nullptr) {
    fail(fmt::format("{} is missing", member));
  }
  return *found;
}

void Field::allow_only(std::span<const std::string_view> known) const {
  for (const Field& member : members()) {
    const auto distance = [&](std::string_view other) { return edit_distance(member.name, other); };
    if (std::ranges::count(known, member.name) > 0) {
      continue;
    }
    const std::string_view nearest = std::ranges::min(known, {}, distance);
    member.fail(
        fmt::format("unknown setting {}{}", name.empty() ? "at the top level" : "in " + name,
                    distance(nearest) <= 2 ? fmt::format("; did you mean {}?", nearest) : ""));
  }
}

void Field::put(Field member) {
  remove(member.name);
  children.push_back(std::move(member));
}

void Field::remove(std::string_view member) {
  std::erase_if(children, [&](const Field& child) { return child.name == member; });
}

Field Field::text_member(std::string member, std::string value) const {
  return {
      .kind = Kind::string, .name = std::move(member), .where = where, .string = std::move(value)};
}

Field overlaid(Field below, const Field& above) {
  for (const Field& member : above.members()) {
    below.put(member);
  }
  below.where = above.where;
  return below;
}

}  // namespace picket::config
