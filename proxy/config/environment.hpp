#pragma once

#include <cstdlib>
#include <string>

namespace picket::config {

/// One of picket's own environment variables. Empty if it is not set.
inline std::string own_variable(const std::string& name) {
  const char* const value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): never set
  return value != nullptr ? value : "";
}

}  // namespace picket::config
