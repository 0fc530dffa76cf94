#include "proxy/config/warnings.hpp"

#include <fmt/core.h>

#include <set>

#include "policy/routing/slips.hpp"
#include "proxy/config/presets.hpp"
#include "proxy/config/route_settings.hpp"

namespace picket::config {
namespace {

void find_empty_variables(const Field& field, std::vector<std::string>& warnings) {
  if (!field.empty_variable.empty()) {
    warnings.push_back(field.describe(
        fmt::format("warning: the environment variable {} is empty", quote(field.empty_variable))));
  }
  for (const Field& child : field.children) {
    find_empty_variables(child, warnings);
  }
}

/// Settings may overrule a part of a preset. But all its routes can be lost by a slip: to the
/// upstream's base path, or to a route for every path.
bool loses_preset(const Slip& slip) {
  return slip.setting == "path" && (slip.hidden_by == nullptr || slip.hidden_by->path.match("/"));
}

}  // namespace

std::vector<std::string> check_for_slips(const Field& top, const Routes& routes) {
  std::vector<std::string> warnings;
  find_empty_variables(top, warnings);
  const std::vector<const Field*> tables = route_tables(top);
  std::set<std::string> told_of_presets;
  for (const Slip& slip : find_slips(routes)) {
    const Field& table = *tables.at(static_cast<std::size_t>(slip.route->id));
    // One that a route inherits is reported for the defaults, or is overruled on purpose.
    const Field* const field = table.find(slip.setting);
    if (field == nullptr) {
      continue;
    }
    if (!slip.may_be_meant) {
      field->fail(slip.problem);
    }
    if (!is_from_preset(*field) ||
        (loses_preset(slip) && told_of_presets.insert(slip.problem).second)) {
      warnings.push_back(field->describe("warning: " + slip.problem));
    }
  }
  // A top-level preset copies settings of [defaults] into each route.
  std::set<std::string> told;
  std::erase_if(warnings, [&](const std::string& warning) { return !told.insert(warning).second; });
  return warnings;
}

}  // namespace picket::config
