#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "proxy/telemetry/request_log.hpp"

namespace picket::telemetry {

/// One JSON line for each request. A thread of its own does the writing, so a slow reader never
/// holds requests up: past a bounded backlog, lines are dropped and counted. Safe on any thread.
class AccessLog {
 public:
  /// `destination` is a path, "-" for standard output, or "off". Throws if it cannot be opened.
  explicit AccessLog(std::string destination);

  /// Writes what is left, unless the reader has stalled.
  ~AccessLog();

  void write(const RequestLog& log);

  /// Opens the path again, after the file was rotated. On failure the old file stays in use.
  std::optional<Error> reopen();

  std::uint64_t dropped_lines() const;

 private:
  struct Backlog;

  std::string destination_;
  std::shared_ptr<Backlog> backlog_;  // null when off
  std::thread writer_;
};

}  // namespace picket::telemetry
