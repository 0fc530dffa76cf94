#include "proxy/telemetry/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/base/text.hpp"

namespace picket::telemetry {
namespace {

/// Writes one family of series after another.
class Exposition {
 public:
  Exposition& family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    text_ += fmt::format("# HELP picket_{0} {1}\n# TYPE picket_{0} {2}\n", name, help, type);
    return *this;
  }

  void sample(const std::string& labels, auto value, std::string_view suffix = {}) {
    text_ += fmt::format("picket_{}{}{} {}\n", name_, suffix,
                         labels.empty() ? "" : '{' + labels + '}', value);
  }

  void histogram(const std::string& labels, const Histogram& times) {
    std::uint64_t total = 0;
    for (std::size_t index = 0; index < times.counts.size(); ++index) {
      total += times.counts[index];
      const std::string bound = index < Histogram::bounds_us.size()
                                    ? fmt::format("{}", seconds(Histogram::bounds_us[index]))
                                    : "+Inf";
      sample(fmt::format("{}{}le=\"{}\"", labels, labels.empty() ? "" : ",", bound), total,
             "_bucket");
    }
    sample(labels, seconds(times.sum_us), "_sum");
    sample(labels, total, "_count");
  }

  std::string take() { return std::move(text_); }

 private:
  static double seconds(std::int64_t microseconds) {
    return static_cast<double>(microseconds) / 1e6;
  }

  std::string_view name_;
  std::string text_;
};

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : printable(value)) {
    text.append(c == '"' || c == '\\' ? 1 : 0, '\\').append(1, c);
  }
  return text + '"';
}

void expose_tasks(Exposition& out, const Gauges& gauges) {
  std::map<std::string, PoolCounts> pools;  // by label, which two names can share
  const auto add = [&](const PoolCounts& pool) {
    PoolCounts& sum = pools[label("pool", pool.pool.empty() ? "(none)" : pool.pool)];
    std::ranges::transform(sum.counts.groups, pool.counts.groups, sum.counts.groups.begin(),
                           std::plus());
    sum.longest_ready = std::max(sum.longest_ready, pool.longest_ready);
  };
  std::ranges::for_each(gauges.pools, add);
  if (gauges.other_tasks) {
    add({"(other)", *gauges.other_tasks});
  }
  out.family("tasks", "gauge", "Tasks in the ledger.");
  for (const auto& [name, pool] : pools) {
    for (std::size_t index = 0; const std::string_view state : spellings(TaskState{})) {
      out.sample(name + ',' + label("state", state),
                 pool.counts.in_state(static_cast<TaskState>(index++)));
    }
  }
  out.family("blocked_tasks", "gauge", "Open tasks that wait for a verdict on a write.");
  for (const auto& [name, pool] : pools) {
    out.sample(name, pool.counts[TaskGroup::blocked]);
  }
  out.family("oldest_ready_task_seconds", "gauge",
             "The longest that a task has been ready for a claim from its pool.");
  for (const auto& [name, pool] : pools) {
    out.sample(name, std::chrono::duration<double>(pool.longest_ready).count());
  }
}

void expose_gauges(Exposition& out, const Gauges& gauges) {
  out.family("commit_seconds", "histogram", "Time for one batch of the ledger, sync included.")
      .histogram("", gauges.commit_times);
  out.family("unknown_operations", "gauge", "Operations in the ledger whose outcome is unknown.");
  if (gauges.unknown_operations) {
    out.sample("", *gauges.unknown_operations);
  }
  out.family("pause_seconds", "gauge", "What is left of the pause after a restore or a failover.")
      .sample("", std::chrono::duration<double>(gauges.pause_left).count());
  out.family("waiters", "gauge", "Requests waiting for a twin, a drain or a task.")
      .sample("", gauges.waiters);
  out.family("attempts_in_flight", "gauge", "Attempts that this node has under way.")
      .sample("", gauges.attempts);
  out.family("spool_bytes", "gauge", "Disk space that bodies under way take up.")
      .sample("", gauges.spool_bytes);
  out.family("ledger_up", "gauge", "1 if the ledger can be written.")
      .sample("", gauges.is_ledger_up ? 1 : 0);
  out.family("access_log_dropped_lines_total", "counter", "Lines that could not be written.")
      .sample("", gauges.dropped_log_lines);
}

}  // namespace

Metrics::RouteCounts& Metrics::counts_of(std::string_view route) {
  const auto found = routes_.find(route);
  return found != routes_.end() ? found->second : routes_[std::string(route)];
}

void Metrics::declare(std::string_view route) {
  const std::scoped_lock lock(mutex_);
  counts_of(route);
}

void Metrics::count(const RequestLog& log) {
  const std::scoped_lock lock(mutex_);
  RouteCounts& counts = counts_of(log.route.empty() ? "none" : log.route);
  ++counts.outcomes[static_cast<std::size_t>(log.outcome)];
  if (log.state) {
    ++counts.attempts[static_cast<std::size_t>(*log.state)];
  }
  if (log.refusal) {
    ++counts.errors[info(log.refusal->code).name];
  }
  if (!log.would.empty()) {
    ++counts.observed[log.would];
  }
  counts.added.add(log.total - log.upstream);
  if (log.upstream != Microseconds{}) {
    counts.upstream.add(log.upstream);
  }
}

std::string Metrics::expose(const Gauges& gauges) const {
  std::unique_lock lock(mutex_);
  const auto routes = routes_;
  lock.unlock();

  Exposition out;
  const auto by_word = [&](std::string_view name, const auto& words, auto member) {
    for (const auto& [route, counts] : routes) {
      for (std::size_t index = 0; index < words.size(); ++index) {
        out.sample(label("route", route) + ',' + label(name, words[index]),
                   (counts.*member)[index]);
      }
    }
  };
  const auto by_key = [&](std::string_view name, Counts RouteCounts::* member) {
    for (const auto& [route, counts] : routes) {
      for (const auto& [word, count] : counts.*member) {
        out.sample(label("route", route) + ',' + label(name, word), count);
      }
    }
  };
  const auto times = [&](Histogram RouteCounts::* member) {
    for (const auto& [route, counts] : routes) {
      out.histogram(label("route", route), counts.*member);
    }
  };

  out.family("requests_total", "counter", "Requests to the proxy.");
  by_word("outcome", spellings(Outcome{}), &RouteCounts::outcomes);
  out.family("attempts_total", "counter", "Attempts, by their state when the client was answered.");
  by_word("state", spellings(State{}), &RouteCounts::attempts);
  out.family("errors_total", "counter", "Answers of picket's own.");
  by_key("code", &RouteCounts::errors);
  out.family("observed_total", "counter", "What enforcing would have done on observed routes.");
  by_key("would", &RouteCounts::observed);
  out.family("added_latency_seconds", "histogram", "A request's time, less the upstream's.");
  times(&RouteCounts::added);
  out.family("upstream_seconds", "histogram",
             "From connecting to the end of the upstream's answer.");
  times(&RouteCounts::upstream);
  out.family("takeovers_total", "counter", "Claims of a task whose lease had expired.")
      .sample("", takeovers_.load());
  expose_tasks(out, gauges);
  expose_gauges(out, gauges);
  return out.take();
}

}  // namespace picket::telemetry
