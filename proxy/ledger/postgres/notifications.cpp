#include "proxy/ledger/postgres/notifications.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include "proxy/ledger/postgres/url.hpp"

namespace picket::ledger::postgres {
namespace {

constexpr int pause_ms = 100;

std::vector<Topic> topics_in(std::string_view payload) {
  std::vector<Topic> topics;
  for (const std::string_view digits : split(payload, ' ')) {
    if (const auto number = parse_decimal(digits)) {
      topics.push_back(Topic{*number});
    }
  }
  return topics;
}

}  // namespace

void send_notifications(Sql& sql, std::span<const Topic> topics) {
  constexpr std::size_t most_payload_bytes = 7900;  // the server takes 8,000
  std::string payload;
  for (const Topic& topic : topics) {
    payload += fmt::format("{} ", static_cast<std::uint64_t>(topic));
    if (payload.size() > most_payload_bytes || &topic == &topics.back()) {
      sql.execute("SELECT pg_notify('picket', $1)", {payload});
      payload.clear();
    }
  }
}

Listener::Listener(std::string url, const Whereabouts& store, Cluster::Hear hear)
    : url_(std::move(url)),
      store_(store),
      hear_(std::move(hear)),
      thread_([this](const std::stop_token& stop) {
        for (; !stop.stop_requested();
             ::poll(nullptr, 0, stop.stop_requested() ? 0 : 5 * pause_ms)) {
          listen(stop);
        }
      }) {}

void Listener::listen(const std::stop_token& stop) const try {
  const int backend = store_.backend;
  const Handle handle = connect(url_, store_.skipped_hosts);
  PGconn* const connection = handle.get();
  PQsendQuery(connection, "LISTEN picket");
  while (!stop.stop_requested() && store_.backend == backend && PQflush(connection) >= 0) {
    pollfd watched{.fd = PQsocket(connection), .events = POLLIN};
    ::poll(&watched, 1, pause_ms);
    if (PQconsumeInput(connection) != 1) {
      return;
    }
    if (PQisBusy(connection) == 0) {
      PQclear(PQgetResult(connection));
    }
    while (PGnotify* const notification = PQnotifies(connection)) {
      if (notification->be_pid != backend) {
        hear_(topics_in(notification->extra));
      }
      PQfreemem(notification);
    }
  }
} catch (const StoreError&) {
  return;  // the store's own connection reports the cause
}

}  // namespace picket::ledger::postgres
