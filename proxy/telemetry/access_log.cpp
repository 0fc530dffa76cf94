#include "proxy/telemetry/access_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "policy/base/spelling.hpp"
#include "policy/base/text.hpp"
#include "policy/base/units.hpp"
#include "proxy/net/clocks.hpp"
#include "proxy/net/file.hpp"

namespace picket::telemetry {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_backlog = 8 * mib;
constexpr Duration write_interval = 20ms;
constexpr Duration longest_last_write = 2s;

Json milliseconds(Microseconds span) {
  return raw(fmt::format("{}.{:03}", span.count() / 1000, span.count() % 1000));
}

std::string line_for(const RequestLog& log) {
  Json::object_t line;  // each request pays for this, so its members are never searched or moved
  line.reserve(19);
  const auto if_any = [&](std::string_view name, std::string_view text) {
    if (!text.empty()) {
      line.emplace_back(name, text);
    }
  };
  line.emplace_back("time", format_time(net::system_time()));
  if_any("client", log.client);
  if_any("method", log.method);
  if_any("origin", log.origin);
  if_any("path", log.path);
  if_any("route", log.route);
  line.emplace_back("status", log.status);
  line.emplace_back("outcome", spell(log.outcome));
  if_any("state", log.state ? spell(*log.state) : "");
  if_any("code", log.refusal ? info(log.refusal->code).name : "");
  if_any("would", log.would);
  if_any("fence", log.fence);
  if (log.token != Token::none) {
    line.emplace_back("token", number(log.token));
  }
  if_any("key", log.key);
  if_any("operation", log.operation != OperationId::none ? to_string(log.operation) : "");
  if_any("secret", log.secret);
  if_any("trace_id", log.trace_id);
  line.emplace_back("duration_ms", milliseconds(log.total));
  if (log.upstream != Microseconds{}) {
    line.emplace_back("upstream_ms", milliseconds(log.upstream));
  }
  return dump(std::move(line));
}

}  // namespace

struct AccessLog::Backlog {
  std::mutex mutex;
  std::condition_variable changed;
  std::string text;
  std::shared_ptr<const net::File> file;
  bool should_end = false;
  bool has_ended = false;
  std::atomic<std::uint64_t> dropped = 0;

  void write_until_ended() {
    std::string batch;
    std::unique_lock lock(mutex);
    while (!should_end || !text.empty()) {
      changed.wait(lock, [this] { return should_end || !text.empty(); });
      changed.wait_for(lock, write_interval, [this] { return should_end; });
      batch.swap(text);
      const auto destination = file;
      lock.unlock();
      if (!destination->write_all(batch)) {
        dropped += static_cast<std::uint64_t>(std::ranges::count(batch, '\n'));
      }
      batch.clear();
      lock.lock();
    }
    has_ended = true;
    changed.notify_all();
  }
};

AccessLog::AccessLog(std::string destination) : destination_(std::move(destination)) {
  if (destination_ == "off") {
    return;
  }
  backlog_ = std::make_shared<Backlog>();
  if (const auto error = reopen()) {
    throw std::runtime_error(error->message);
  }
  writer_ = std::thread([backlog = backlog_] { backlog->write_until_ended(); });
}

AccessLog::~AccessLog() {
  if (!backlog_) {
    return;
  }
  std::unique_lock lock(backlog_->mutex);
  backlog_->should_end = true;
  backlog_->changed.notify_all();
  const bool has_ended =
      backlog_->changed.wait_for(lock, longest_last_write, [this] { return backlog_->has_ended; });
  lock.unlock();
  if (has_ended) {
    writer_.join();
  } else {
    writer_.detach();
  }
}

void AccessLog::write(const RequestLog& log) {
  if (!backlog_) {
    return;
  }
  const std::string line = line_for(log);
  const std::scoped_lock lock(backlog_->mutex);
  if (backlog_->text.size() >= most_backlog) {
    ++backlog_->dropped;
    return;
  }
  if (backlog_->text.empty()) {
    backlog_->changed.notify_all();
  }
  backlog_->text.append(line).append("\n");
}

std::optional<Error> AccessLog::reopen() {
  if (!backlog_) {
    return std::nullopt;
  }
  net::File file(destination_ == "-" ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : ::open(destination_.c_str(),
                                              O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640));
  if (!file) {
    return Error{
        fmt::format("cannot open the access log {}: {}", quote(destination_), net::last_error())};
  }
  const std::scoped_lock lock(backlog_->mutex);
  backlog_->file = std::make_shared<const net::File>(std::move(file));
  return std::nullopt;
}

std::uint64_t AccessLog::dropped_lines() const { return backlog_ ? backlog_->dropped.load() : 0; }

}  // namespace picket::telemetry
