#pragma once

#include <filesystem>

#include "proxy/config/field.hpp"

namespace picket::config {

/// Reads a TOML file, and fills in each ${VAR} in its strings. Throws ConfigError.
Field read_toml_file(const std::filesystem::path& path);

}  // namespace picket::config
