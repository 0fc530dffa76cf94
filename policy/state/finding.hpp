#pragma once

#include <optional>
#include <string>

#include "policy/state/operation.hpp"

namespace picket {

/// The lasting note of an operation whose outcome has been unknown. It outlives the operation.
struct Finding {
  OperationId operation = OperationId::none;
  std::string route;
  std::string key_scheme;
  std::optional<Key> key;
  std::string fence;
  std::string method;
  std::string path;
  Time created_at;
  std::string cause;
  State state = State::unknown;
  std::optional<Resolution> resolution;
};

inline std::optional<Finding> finding_of(const Operation& operation) {
  if (operation.doubt.empty()) {
    return std::nullopt;
  }
  const FenceName* const fence = operation.fence();
  return Finding{.operation = operation.id,
                 .route = operation.route,
                 .key_scheme = operation.key_scheme,
                 .key = operation.key,
                 .fence = fence != nullptr ? fence->text : "",
                 .method = operation.method,
                 .path = operation.path,
                 .created_at = operation.created_at,
                 .cause = operation.doubt,
                 .state = operation.state(),
                 .resolution = operation.resolution};
}

}  // namespace picket
