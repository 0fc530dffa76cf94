#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "policy/access.hpp"
#include "policy/routing/route.hpp"
#include "proxy/config/loads.hpp"
#include "proxy/http/pool.hpp"
#include "proxy/ledger/limits.hpp"
#include "proxy/net/address.hpp"

namespace picket::config {

/// A node's whole configuration, with its defaults. docs/configuration.md explains each setting.
struct Settings {
  net::Address listen{"127.0.0.1", 8080};
  net::Address api_listen{"127.0.0.1", 8081};
  std::optional<net::TlsContext> tls;  // for both listeners
  std::string ledger = "picket.db";
  std::string access_log = "-";
  std::size_t threads = 1;
  std::filesystem::path spool_dir;
  std::uint64_t max_spool = 16 * gib;
  std::size_t max_connections = 16'384;
  ledger::Limits limits;

  Routes routes;
  std::vector<Secret> secrets;
  std::vector<std::string> warnings;
  std::vector<http::Endpoint> endpoints;  // these two are by the routes' ids
  std::vector<Loads> loads;

  /// Where one of `routes` sends its requests.
  const http::Endpoint& endpoint(const Route& route) const {
    return endpoints.at(static_cast<std::size_t>(route.id));
  }
  /// The same, with the host filled in if it is captured from the `authority` of a target.
  http::Endpoint endpoint_at(const Route& route, std::string_view authority) const;
  const Loads& loads_of(const Route& route) const {
    return loads.at(static_cast<std::size_t>(route.id));
  }
};

/// Where settings come from.
struct Sources {
  std::optional<std::filesystem::path> file;

  /// By the flag's name, such as "api-listen": its value, or else its environment variable's.
  std::map<std::string, std::string, std::less<>> flags;
};

/// Throws ConfigError.
std::shared_ptr<const Settings> load(const Sources& sources);

/// The settings in force. A request keeps those that it began with. Safe on any thread.
class LiveSettings {
 public:
  explicit LiveSettings(std::shared_ptr<const Settings> settings)
      : settings_(std::move(settings)) {}

  std::shared_ptr<const Settings> get() const {
    const std::scoped_lock lock(mutex_);
    return settings_;
  }

  void set(std::shared_ptr<const Settings> settings) {
    const std::scoped_lock lock(mutex_);
    settings_.swap(settings);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Settings> settings_;
};

struct Reloaded {
  std::shared_ptr<const Settings> settings;
  std::vector<std::string_view> needing_restart;  // changed, but read only at the start
};

/// Reads the settings again for a node that started with `first`. Throws ConfigError.
Reloaded reload(const Sources& sources, const Settings& first);

}  // namespace picket::config
