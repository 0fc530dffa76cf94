#include "proxy/ledger/postgres/notifications.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include "policy/base/sort_unique.hpp"
#include "policy/base/text.hpp"
#include "proxy/ledger/postgres/url.hpp"
#include "proxy/ledger/store/sql.hpp"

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

/// Drops the results that have come, and says whether another statement may go out.
bool is_idle(PGconn* connection) {
  while (PQisBusy(connection) == 0) {
    PGresult* const result = PQgetResult(connection);
    if (result == nullptr) {
      return true;
    }
    PQclear(result);
  }
  return false;
}

}  // namespace

Notifier::Notifier(std::string url, const Whereabouts& store, Cluster::Hear hear)
    : url_(std::move(url)),
      store_(store),
      hear_(std::move(hear)),
      bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      thread_([this](const std::stop_token& stop) {
        for (; !stop.stop_requested();
             ::poll(nullptr, 0, stop.stop_requested() ? 0 : 5 * pause_ms)) {
          converse(stop);
        }
      }) {}

void Notifier::send(std::span<const Topic> topics) {
  constexpr std::size_t most_unsent = 65'536;
  const std::scoped_lock lock(mutex_);
  if (unsent_.empty()) {
    ::eventfd_write(bell_.get(), 1);
  }
  if (unsent_.size() < most_unsent) {
    unsent_.insert(unsent_.end(), topics.begin(), topics.end());
  }
}

std::string Notifier::take_payloads() {
  constexpr std::size_t topics_in_one = 350;  // the server takes 8,000 bytes
  std::unique_lock lock(mutex_);
  eventfd_t rings = 0;
  ::eventfd_read(bell_.get(), &rings);
  std::vector<Topic> topics = std::exchange(unsent_, {});
  lock.unlock();
  sort_unique(topics);
  std::string payloads;
  for (std::size_t count = 0; const Topic topic : topics) {
    payloads += fmt::format("{}{}", static_cast<std::uint64_t>(topic),
                            ++count % topics_in_one == 0 ? ',' : ' ');
  }
  return payloads;
}

void Notifier::converse(const std::stop_token& stop) try {
  const int backend = store_.backend;
  const Handle handle = connect(url_, store_.skipped_hosts);
  PGconn* const connection = handle.get();
  PQsendQuery(connection, "SET synchronous_commit = off; LISTEN picket");
  for (bool may_send = false; !stop.stop_requested() && store_.backend == backend;) {
    const int unflushed = PQflush(connection);
    std::array<pollfd, 2> watched{
        {{PQsocket(connection), static_cast<short>(unflushed == 0 ? POLLIN : POLLIN | POLLOUT)},
         {bell_.get(), POLLIN}}};
    ::poll(watched.data(), may_send ? 2 : 1, pause_ms);
    if (unflushed < 0 || PQconsumeInput(connection) != 1) {
      return;
    }
    may_send = is_idle(connection);
    while (PGnotify* const notification = PQnotifies(connection)) {
      if (notification->be_pid != PQbackendPID(connection)) {
        hear_(topics_in(notification->extra));
      }
      PQfreemem(notification);
    }
    if (const std::string payloads = may_send ? take_payloads() : ""; !payloads.empty()) {
      const char* const value = payloads.c_str();
      PQsendQueryParams(connection, "SELECT pg_notify('picket', string_to_table($1, ','))", 1,
                        nullptr, &value, nullptr, nullptr, 0);
      may_send = false;
    }
  }
} catch (const StoreError&) {
  return;  // the store's own connection reports the cause
}

}  // namespace picket::ledger::postgres
