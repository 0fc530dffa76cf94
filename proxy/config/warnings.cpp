#include "proxy/config/warnings.hpp"

#include <fmt/core.h>

#include "policy/routing/slips.hpp"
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

}  // namespace

std::vector<std::string> check_for_slips(const Field& top, const Routes& routes) {
  std::vector<std::string> warnings;
  find_empty_variables(top, warnings);
  const std::vector<const Field*> tables = route_tables(top);
  for (const Slip& slip : find_slips(routes)) {
    const Field& table = *tables.at(static_cast<std::size_t>(slip.route->id));
    // One that a route inherits is reported for the defaults, or is overruled on purpose.
    if (const Field* const field = table.find(slip.setting);
        field != nullptr && slip.may_be_meant) {
      warnings.push_back(field->describe("warning: " + slip.problem));
    } else if (field != nullptr) {
      field->fail(slip.problem);
    }
  }
  return warnings;
}

}  // namespace picket::config
