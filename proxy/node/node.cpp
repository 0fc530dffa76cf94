#include "proxy/node/node.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>
#include <deque>
#include <thread>

#include "proxy/api/api.hpp"
#include "proxy/config/field.hpp"
#include "proxy/config/settings.hpp"
#include "proxy/gateway/gateway.hpp"
#include "proxy/ledger/open.hpp"
#include "proxy/net/budgets.hpp"
#include "proxy/net/offload.hpp"
#include "proxy/node/acceptor.hpp"
#include "proxy/node/systemd.hpp"
#include "proxy/services/prober.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::node {
namespace {

Duration longest_timeout(const Routes& routes) {
  Duration longest{};
  for (const Route* const route : routes.all()) {
    longest = std::max(longest, route->timeout);
  }
  return longest;
}

using telemetry::log_message;

template <class T>
T or_throw(Result<T> result) {
  if (!result) {
    throw std::runtime_error(result.error().message);
  }
  return std::move(*result);
}

std::unique_ptr<ledger::Ledger> open_ledger(const config::Settings& settings) try {
  return std::make_unique<ledger::Ledger>(ledger::open_store(settings.ledger, log_message),
                                          settings.limits, log_message);
} catch (const ledger::StoreError& error) {
  throw std::runtime_error(fmt::format("cannot open the ledger {}: {}",
                                       ledger::describe_store(settings.ledger), error.what()));
}

/// Returns how many descriptors the process may now have.
std::size_t raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return std::min<rlim_t>(
      ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur, 1U << 30U);
}

/// Sets aside what the ledger, the loops, the logs and name lookups open. Returns the whole limit.
std::size_t budget_descriptors(std::size_t threads) {
  const std::size_t limit = raise_descriptor_limit();
  net::descriptors.set_capacity(limit - std::min(40 + 4 * threads + limit / 128, limit / 2));
  return limit;
}

/// What each of the `threads` loops has for itself.
struct PerLoop {
  PerLoop(net::Loop& its_loop, Services& services) : loop(its_loop), gateway(services, pool) {}

  net::Loop& loop;
  http::Pool pool;
  gateway::Gateway gateway;
};

class Node {
 public:
  explicit Node(const config::Sources& sources)
      : sources_(sources),
        first_(config::load(sources)),
        loops_(first_->threads),
        settings_(first_),
        spool_space_{.folder = first_->spool_dir, .max_disk_bytes = first_->max_spool},
        ledger_(open_ledger(*first_)),
        access_log_(first_->access_log),
        services_{settings_, *ledger_, spool_space_, access_log_, metrics_} {
    if (const auto file = spool_space_.create_file(); !file) {
      throw std::runtime_error(fmt::format("spool_dir {}: {}", quote(spool_space_.folder.string()),
                                           file.error().message));
    }
    for (net::Loop& loop : loops_) {
      proxy_acceptor_.add(loop, per_loop_.emplace_back(loop, services_).gateway);
    }
    announce_settings();
    if (most_per_listener_ < first_->max_connections) {
      log_message(fmt::format("the limit on open files allows {} connections, not max_connections",
                              most_per_listener_));
    }
  }

  /// The first loop, on this thread, also has the listeners, the API, the probes and the signals.
  void run() {
    PerLoop& main = per_loop_.front();
    api::Api api(services_, main.pool);
    api_acceptor_.add(main.loop, api);
    Prober prober(services_, main.pool);
    std::vector<std::jthread> threads;
    main.loop.run([&] {
      net::Listener proxy_listener = or_throw(net::Listener::open(first_->listen));
      net::Listener api_listener = or_throw(net::Listener::open(first_->api_listen));
      proxy_url_ = url_of(proxy_listener);
      api_url_ = url_of(api_listener);
      put_in_force(*first_);
      signals_ = net::handle_signals({SIGTERM, SIGINT, SIGHUP}, [this](int signal) {
        signal == SIGHUP ? net::Loop::current().spawn(reload()) : stop();
      });
      log_message("proxy listening on " + proxy_url_);
      log_message("API listening on " + api_url_);
      tell_systemd("READY=1");

      for (std::size_t index = 1; index < per_loop_.size(); ++index) {
        threads.emplace_back(
            [&own = per_loop_[index]] { own.loop.run([&] { own.loop.spawn(own.pool.tend()); }); });
      }
      main.loop.spawn(main.pool.tend());
      main.loop.spawn(prober.keep_probing());
      main.loop.spawn(proxy_acceptor_.accept_from(std::move(proxy_listener)));
      main.loop.spawn(api_acceptor_.accept_from(std::move(api_listener)));
    });
  }

 private:
  std::string url_of(const net::Listener& listener) const {
    return fmt::format("{}://{}", first_->tls ? "https" : "http", listener.address().text());
  }

  void put_in_force(config::Settings settings) {
    settings.routes.proxy_url = proxy_url_;
    settings.routes.api_url = api_url_;
    settings_.set(std::make_shared<const config::Settings>(std::move(settings)));
  }

  void announce_settings() {
    const auto settings = settings_.get();
    std::ranges::for_each(settings->warnings, log_message);
    for (const Route* const route : settings->routes.all()) {
      metrics_.declare(route->name());
    }
  }

  /// Signals that come during a reload make one more follow it.
  Async<> reload() {
    if (reloads_asked_++ > 0) {
      co_return;
    }
    while (reloads_asked_ > 0) {
      const std::size_t asked = reloads_asked_;
      Result<config::Reloaded> reloaded = Error{};
      const auto work = [&] { reloaded = read_files_again(); };
      co_await net::on_disk(work);
      finish_reload(reloaded);
      reloads_asked_ -= asked;
    }
  }

  Result<config::Reloaded> read_files_again() try {
    if (const auto error = access_log_.reopen()) {
      log_message(error->message);
    }
    return config::reload(sources_, *first_);
  } catch (const config::ConfigError& error) {
    return Error{error.what()};
  }

  void finish_reload(const Result<config::Reloaded>& reloaded) {
    if (!reloaded) {
      log_message("the old settings stay in force: " + reloaded.error().message);
      return;
    }
    put_in_force(*reloaded->settings);
    announce_settings();
    if (!reloaded->needing_restart.empty()) {
      log_message("these changes need a restart: " + join(reloaded->needing_restart, ", "));
    }
    log_message("reloaded the settings");
  }

  void stop() {
    if (std::exchange(is_stopping_, true)) {
      return;
    }
    log_message(fmt::format("stopping; attempts under way: {}", services_.attempts.load()));
    tell_systemd("STOPPING=1");
    ledger_->stop_waiting();
    for (net::Loop& loop : loops_) {
      loop.post([&loop] { loop.wind_down(); });
    }
    loops_.front().spawn(close_after_attempts());
  }

  /// Until then the listeners stay open, so that workers keep their leases. No new write
  /// starts. An attempt's waits end with their grace; a passing write's only once the loops stop.
  Async<> close_after_attempts() {
    const net::Instant limit = net::Clock::now() + longest_timeout(settings_.get()->routes);
    while (services_.attempts > 0 || (services_.passing_writes > 0 && net::Clock::now() < limit)) {
      co_await net::sleep({.span = std::chrono::milliseconds(10)});
    }
    for (net::Loop& loop : loops_) {
      loop.post([&loop] { loop.stop(); });
    }
  }

  const config::Sources& sources_;
  std::shared_ptr<const config::Settings> first_;
  std::deque<net::Loop> loops_;  // they outlive the ledger, whose thread posts to them
  config::LiveSettings settings_;
  http::SpoolSpace spool_space_;
  std::unique_ptr<ledger::Ledger> ledger_;
  telemetry::AccessLog access_log_;
  telemetry::Metrics metrics_;
  Services services_;
  std::deque<PerLoop> per_loop_;
  // An idle crowd at either listener leaves descriptors for the other, upstreams and spools.
  std::size_t most_per_listener_ = budget_descriptors(first_->threads) / 5 * 3;
  Acceptor proxy_acceptor_{settings_, most_per_listener_, net::spare_descriptors()};
  Acceptor api_acceptor_{settings_, most_per_listener_, net::spare_descriptors() / 2};
  std::string proxy_url_;
  std::string api_url_;
  std::shared_ptr<void> signals_;
  std::size_t reloads_asked_ = 0;
  bool is_stopping_ = false;
};

}  // namespace

void serve(const config::Sources& sources) {
  // A full disk or a closed pipe is an error to handle, not a reason to die.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  Node(sources).run();
}

}  // namespace picket::node
