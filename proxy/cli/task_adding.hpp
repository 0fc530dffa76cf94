#pragma once

#include "proxy/cli/api_command.hpp"

namespace picket::cli {

/// `picket tasks add`: one task with the fields, or those of a file, with the fields as defaults.
int add_tasks(const std::vector<Field>& fields, const Arguments& arguments);

}  // namespace picket::cli
