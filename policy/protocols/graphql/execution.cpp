#include "policy/protocols/graphql/execution.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "policy/base/text.hpp"

namespace picket::graphql {
namespace {

struct FieldCollector {
  const Document& document;
  std::vector<const Selection*> fields;
  std::map<std::string_view, std::string_view> names_by_key;
  std::map<std::string_view, bool> is_expanded;  // false while that is under way

  std::optional<Error> collect(const std::vector<Selection>& selections, std::size_t depth) {
    for (const Selection& each : selections) {
      if (auto error = each.answer_key.empty() ? expand(each.name, depth + 1) : add(each)) {
        return error;
      }
    }
    return std::nullopt;
  }

  std::optional<Error> add(const Selection& field) {
    const auto [entry, is_new] = names_by_key.emplace(field.answer_key, field.name);
    if (is_new) {
      fields.push_back(&field);
    } else if (entry->second != field.name) {
      return Error{fmt::format("two fields are both called {}", quote(field.answer_key))};
    }
    return std::nullopt;
  }

  std::optional<Error> expand(const std::string& name, std::size_t depth) {
    const auto fragment = document.fragments.find(name);
    if (fragment == document.fragments.end()) {
      return Error{fmt::format("the fragment {} is not defined", quote(name))};
    }
    if (depth > Document::max_depth) {
      return Error{fmt::format("fragments are nested deeper than {}", Document::max_depth)};
    }
    const auto [entry, is_new] = is_expanded.emplace(name, false);
    if (!is_new && !entry->second) {
      return Error{fmt::format("the fragment {} spreads itself", quote(name))};
    }
    auto error = is_new ? collect(fragment->second, depth) : std::nullopt;
    entry->second = true;
    return error;
  }
};

struct ArgumentWriter {
  const std::map<std::string, Value>& defaults;
  std::size_t most_bytes;
  std::map<std::string_view, ExactJson> given;
  std::string json;
  std::optional<Error> error;

  bool is_unset(const Value& value) const {
    return value.kind == Value::Kind::variable && !given.contains(value.text) &&
           !defaults.contains(value.text);
  }

  void write(const Value& value) {
    if (value.kind == Value::Kind::constant) {
      json += value.text;
    } else if (value.kind != Value::Kind::variable) {
      write_children(value, value.kind == Value::Kind::object);
    } else if (is_unset(value)) {
      json += "null";
    } else if (given.contains(value.text)) {
      json += given.at(value.text).dump();
    } else {
      write(defaults.at(value.text));
    }
  }

  void write_children(const Value& parent, bool is_object) {
    json += is_object ? '{' : '[';
    const std::size_t start = json.size();
    std::set<std::string_view> names;
    for (const Value& child : parent.children) {
      if (is_object && !names.insert(child.name).second) {
        error = Error{fmt::format("{} is given twice", quote(child.name))};
      } else if (json.size() > most_bytes) {
        error = Error{"they repeat a large variable too often"};
      }
      if (error) {
        return;
      }
      if (!is_object || !is_unset(child)) {
        json.append(json.size() > start ? "," : "");
        json.append(is_object ? '"' + child.name + "\":" : "");
        write(child);
      }
    }
    json += is_object ? '}' : ']';
  }
};

}  // namespace

Result<const Definition*> select_operation(const Document& document, std::string_view name) {
  const auto fits = [&](const Definition& each) { return name.empty() || each.name == name; };
  const auto count = std::ranges::count_if(document.operations, fits);
  if (count == 1) {
    return &*std::ranges::find_if(document.operations, fits);
  }
  return Error{fmt::format("the document has {} operations{}", count,
                           name.empty() ? ", and none is selected" : " called " + quote(name))};
}

Result<std::vector<const Selection*>> root_fields(const Document& document,
                                                  const Definition& operation) {
  FieldCollector collector{document};
  if (auto error = collector.collect(operation.selections, 0)) {
    return *error;
  }
  return std::move(collector.fields);
}

Result<ExactJson> arguments_of(const Selection& field, const Definition& operation,
                               const std::optional<ExactJson>& variables, std::size_t most_bytes) {
  ArgumentWriter writer{operation.defaults, most_bytes};
  for (const ExactJson& member : variables ? variables->children() : std::vector<ExactJson>()) {
    writer.given.emplace(member.name(), member);
  }
  writer.write(field.arguments);
  return writer.error ? *writer.error : ExactJson::parse(writer.json);
}

}  // namespace picket::graphql
