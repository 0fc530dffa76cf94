// Work in a child that has been forked. It must take no memory: another thread may have been inside
// the allocator at the fork, and the child would wait for that thread for ever.

#pragma once

#include <cerrno>
#include <functional>
#include <optional>
#include <vector>

#include "policy/base/result.hpp"
#include "proxy/net/file.hpp"

namespace picket::worker {

/// What a child says in place of an Error: "cannot ACTION: CAUSE".
struct Failure {
  const char* action;  // made before the fork, so the parent has it at the same address
  int cause = errno;
};

/// It puts at most 253 descriptors into `opened`, which has room for them.
using Errand = std::function<std::optional<Failure>(std::vector<net::File>& opened)>;
using Descriptors = Result<std::vector<net::File>>;

/// Runs `errand` in a child process, waits for that, and gives what it has opened. It is for what a
/// process cannot undo, or cannot do once it has threads.
Descriptors in_child(const Errand& errand);

}  // namespace picket::worker
