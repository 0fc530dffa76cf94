#include "proxy/node/node.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>

#include "proxy/api/api.hpp"
#include "proxy/gateway/gateway.hpp"
#include "proxy/ledger/sqlite/sqlite_store.hpp"
#include "proxy/node/door.hpp"

namespace picket::node {
namespace {

using telemetry::log_message;

template <class T>
T or_throw(Result<T> result) {
  if (!result) {
    throw std::runtime_error(result.error().message);
  }
  return std::move(*result);
}

std::unique_ptr<ledger::Ledger> open_ledger(const config::Settings& settings) try {
  return std::make_unique<ledger::Ledger>(ledger::sqlite::open({.path = settings.ledger}),
                                          settings.limits, log_message);
} catch (const ledger::StoreError& error) {
  throw std::runtime_error(
      fmt::format("cannot open the ledger {}: {}", quote(settings.ledger), error.what()));
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

class Node {
 public:
  explicit Node(const config::Sources& sources)
      : first_(config::load(sources)),
        settings_(first_),
        spool_space_{.folder = first_->spool_dir, .max_disk_bytes = first_->max_spool},
        ledger_(open_ledger(*first_)),
        access_log_(first_->access_log),
        services_{settings_, *ledger_, spool_space_, access_log_, metrics_} {
    if (const auto file = spool_space_.create_file(); !file) {
      throw std::runtime_error(fmt::format("spool_dir {}: {}", quote(spool_space_.folder.string()),
                                           file.error().message));
    }
  }

  void run() {
    loop_.run([this] {
      net::Listener proxy = or_throw(net::Listener::open(first_->listen));
      net::Listener api = or_throw(net::Listener::open(first_->api_listen));
      signals_ = net::handle_signals({SIGTERM, SIGINT}, [this](int) { stop(); });
      const std::string_view scheme = first_->tls ? "https" : "http";
      log_message(fmt::format("proxy listening on {}://{}", scheme, proxy.address().text()));
      log_message(fmt::format("API listening on {}://{}", scheme, api.address().text()));
      loop_.spawn(pool_.tend());
      loop_.spawn(proxy_door_.admit_from(std::move(proxy)));
      loop_.spawn(api_door_.admit_from(std::move(api)));
    });
  }

 private:
  void stop() {
    if (!loop_.is_stopping()) {
      log_message(fmt::format("stopping; attempts under way: {}", services_.attempts.load()));
      ledger_->stop_waiting();
      loop_.stop();
    }
  }

  net::Loop loop_;  // first, since the ledger's thread posts to it
  std::shared_ptr<const config::Settings> first_;
  config::LiveSettings settings_;
  http::SpoolSpace spool_space_;
  std::unique_ptr<ledger::Ledger> ledger_;
  telemetry::AccessLog access_log_;
  telemetry::Metrics metrics_;
  gateway::Services services_;

  http::Pool pool_;
  gateway::Gateway gateway_{services_, pool_};
  api::Api api_{services_, pool_};
  Door proxy_door_{settings_, gateway_};
  Door api_door_{settings_, api_};
  std::shared_ptr<void> signals_;
};

}  // namespace

void serve(const config::Sources& sources) {
  raise_descriptor_limit();
  // A full disk or a closed pipe is an error to handle, not a reason to die.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  Node(sources).run();
}

}  // namespace picket::node
