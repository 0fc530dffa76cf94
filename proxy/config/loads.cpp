#include "proxy/config/loads.hpp"

#include <map>
#include <mutex>

namespace picket::config {
namespace {

template <class Load>
std::shared_ptr<Load> load_named(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Load>> loads;
  static std::size_t next_sweep = 0;
  const std::scoped_lock lock(mutex);
  if (loads.size() >= next_sweep) {
    std::erase_if(loads, [](const auto& entry) { return entry.second.expired(); });
    next_sweep = 2 * loads.size() + 64;
  }
  std::weak_ptr<Load>& entry = loads[name];
  std::shared_ptr<Load> load = entry.lock();
  if (!load) {
    entry = load = std::make_shared<Load>();
  }
  return load;
}

}  // namespace

Loads Loads::named(const std::string& route, const std::string& upstream) {
  return {load_named<RouteLoad>(route), load_named<UpstreamLoad>(upstream)};
}

}  // namespace picket::config
