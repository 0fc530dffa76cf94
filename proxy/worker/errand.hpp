#pragma once

#include <functional>
#include <vector>

#include "policy/base/result.hpp"
#include "proxy/net/file.hpp"

namespace picket::worker {

using Descriptors = Result<std::vector<net::File>>;

/// Runs `errand` in a child process, waits for that, and gives what it has opened: at most 253
/// descriptors. It is for what a process cannot undo, or cannot do once it has threads.
Descriptors in_child(const std::function<Descriptors()>& errand);

}  // namespace picket::worker
