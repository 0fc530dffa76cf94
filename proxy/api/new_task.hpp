#pragma once

#include "policy/state/tasks.hpp"
#include "proxy/api/input.hpp"

namespace picket::api {

inline constexpr std::size_t most_tasks_added = 1000;  // by one call

/// Reads one task's fields. The command line checks a file's lines with it too.
NewTask read_new_task(Input& input, const Caller& caller);

}  // namespace picket::api
