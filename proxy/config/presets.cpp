#include "proxy/config/presets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "policy/routing/origin_url.hpp"
#include "proxy/config/assets.hpp"

namespace picket::config {
namespace {

constexpr std::string_view preset_suffix = ".toml";
constexpr std::string_view preset_mark = "preset ";

/// The tables of a list such as [[route]], which need not be there.
std::span<Field> tables_in(Field& owner, std::string_view name) {
  const auto list = std::ranges::find(owner.children, name, &Field::name);
  return list != owner.children.end() && !list->elements().empty() ? std::span(list->children)
                                                                   : std::span<Field>();
}

void append_table(Field& owner, Field table) {
  const Field* const old = owner.find(table.name);
  Field list{.kind = Field::Kind::array, .name = table.name, .where = table.where};
  list.children = old != nullptr ? old->elements() : std::vector<Field>();
  list.children.push_back(std::move(table));
  owner.put(std::move(list));
}

/// The tables of the preset that `name` names, which must be of this `kind`: origin or route.
std::vector<Field> preset_tables(const Field& name, std::string_view kind) {
  const Field preset =
      read_toml(name.accept(preset_text(name.text())), std::string(preset_mark) + name.text());
  if (preset.find(kind) == nullptr) {
    name.fail(fmt::format(
        "{} is for {}", name.text(),
        kind == "origin"
            ? "a webhook, so it belongs in the [[route]] that receives it"
            : "a service, so it belongs in an [[origin]], or above the file's first table"));
  }
  return preset.require(kind).elements();
}

/// A preset's settings, with the user's in their place. But a rule or a field that the user adds to
/// these lists must not cost the preset's.
Field under_own(Field preset, const Field& own) {
  preset.where = own.where;
  preset.name = own.name;
  for (Field member : own.members()) {
    const Field* const below = preset.find(member.name);
    if (below != nullptr && member.kind == Field::Kind::array &&
        (member.name == "route" || member.name == "outcome" || member.name == "ignore_fields")) {
      std::ranges::copy(below->elements(), std::back_inserter(member.children));
    }
    preset.put(std::move(member));
  }
  preset.remove("preset");
  return preset;
}

/// `address` is what the table must say for itself: its url, or its path.
void expand_table(Field& table, std::string_view address) {
  if (const Field* const name = table.find("preset")) {
    Field preset = preset_tables(*name, table.name).front();
    preset.remove(address);
    table = under_own(std::move(preset), table);
  }
}

/// The preset's settings cannot go into [defaults], which also serve origins and other upstreams.
/// So each route to the top-level upstream gets them.
void expand_top_level(Field& top, const Field& name) {
  Field shared = preset_tables(name, "origin").front();
  const Field defaults = top.require("defaults");
  const Field* const upstream = (defaults.find("upstream") ? defaults : top).find("upstream");
  if (upstream == nullptr) {
    name.fail(fmt::format(
        "is for the top-level upstream, and there is none; --preset {} adds the service's origins",
        name.text()));
  }
  const std::string url = upstream->text();
  for (Field& route : tables_in(shared, "route")) {
    append_table(top, std::move(route));
  }
  shared.remove("url");
  shared.remove("route");
  Field overrides = defaults;
  std::erase_if(overrides.children, [&](const Field& own) { return !shared.find(own.name); });
  shared = under_own(std::move(shared), overrides);
  for (Field& route : tables_in(top, "route")) {
    const Field* const own = route.find("upstream");
    if (route.find("preset") == nullptr && (own == nullptr || own->text() == url)) {
      std::ranges::copy_if(shared.members(), std::back_inserter(route.children),
                           [&](const Field& setting) { return !route.find(setting.name); });
    }
  }
}

OriginUrl url_of_origin(const Field& origin) {
  const Field& url = origin.require("url");
  return url.accept(OriginUrl::parse(trim(url.text())));
}

void add_preset_origin(Field& top, const Field& origin, const Field& name) {
  const OriginUrl url = url_of_origin(origin);
  for (Field& own : tables_in(top, "origin")) {
    if (!url_of_origin(own).has_same_servers(url)) {
      continue;
    }
    if (const Field* const other = own.find("preset"); other && other->text() != name.text()) {
      other->fail(fmt::format("--preset gives this origin {}", name.text()));
    }
    own.put(name);
    return;
  }
  Field added{.name = "origin", .where = name.where};
  added.put(origin.require("url"));
  added.put(name);
  append_table(top, std::move(added));
}

}  // namespace

std::vector<std::string_view> preset_names() {
  std::vector<std::string_view> names = asset_names();
  for (std::string_view& name : names) {
    name.remove_suffix(preset_suffix.size());
  }
  std::ranges::sort(names);
  return names;
}

Result<std::string_view> preset_text(std::string_view name) {
  const std::string_view text = asset(fmt::format("{}{}", name, preset_suffix));
  if (text.empty()) {
    return Error{fmt::format("there is no preset {}; there are {}", quote(name),
                             fmt::join(preset_names(), ", "))};
  }
  return text;
}

void add_preset_origins(Field& top, const Field& flag) {
  for (const std::string_view each : split(flag.text(), ',')) {
    const Field name = flag.text_member("preset", std::string(trim(each)));
    for (const Field& origin : preset_tables(name, "origin")) {
      add_preset_origin(top, origin, name);
    }
  }
}

void expand_presets(Field& top) {
  if (const Field* const name = top.require("defaults").find("preset")) {
    name->fail("belongs above the file's first table, in an [[origin]] or in a [[route]]");
  }
  if (const Field* const name = top.find("preset")) {
    expand_top_level(top, Field(*name));
  }
  for (Field& route : tables_in(top, "route")) {
    expand_table(route, "path");
  }
  for (Field& origin : tables_in(top, "origin")) {
    for (Field& route : tables_in(origin, "route")) {
      expand_table(route, "path");
    }
    expand_table(origin, "url");
  }
}

bool is_from_preset(const Field& field) { return field.where.starts_with(preset_mark); }

}  // namespace picket::config
