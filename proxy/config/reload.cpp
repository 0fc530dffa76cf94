#include "proxy/config/field.hpp"
#include "proxy/config/settings.hpp"
#include "proxy/ledger/open.hpp"

namespace picket::config {

Reloaded reload(const Sources& sources, const Settings& first) {
  Reloaded reloaded{.settings = load(sources)};
  const Settings& next = *reloaded.settings;
  // Who may use a listener was checked against its new address, and clients expect its old scheme.
  if (next.listen != first.listen || next.api_listen != first.api_listen ||
      next.tls.has_value() != first.tls.has_value()) {
    throw ConfigError("listen, api_listen and whether there is tls can change only at a restart");
  }
  const auto compare = [&](std::string_view name, const auto& before, const auto& after) {
    if (before != after) {
      reloaded.needing_restart.push_back(name);
    }
  };
  compare("ledger", first.ledger, next.ledger);
  compare("access_log", first.access_log, next.access_log);
  compare("threads", first.threads, next.threads);
  compare("spool_dir", first.spool_dir, next.spool_dir);
  compare("max_spool", first.max_spool, next.max_spool);
  compare("max_waiters", first.limits.max_waiters, next.limits.max_waiters);
  compare("max_events", first.limits.max_events, next.limits.max_events);
  compare("keep_finished", first.limits.keep_finished, next.limits.keep_finished);
  if (ledger::is_url(first.ledger)) {
    compare("the longest settle, as the pause after a failover", first.limits.pause,
            next.limits.pause);
  }
  return reloaded;
}

}  // namespace picket::config
