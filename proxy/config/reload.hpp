#pragma once

#include <memory>
#include <vector>

#include "proxy/config/settings.hpp"

namespace picket::config {

struct Reloaded {
  std::shared_ptr<const Settings> settings;
  std::vector<std::string_view> needing_restart;  // changed, but read only at the start
};

/// Reads the settings again for a node that started with `first`. Throws ConfigError.
Reloaded reload(const Sources& sources, const Settings& first);

}  // namespace picket::config
