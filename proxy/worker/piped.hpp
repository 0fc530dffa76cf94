// A command whose output passes through picket. These calls block: picket shares its own standard
// streams with other processes, and so may not make them non-blocking.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/worker/process.hpp"

namespace picket::worker {

/// Asked at least ten times a second during a wait.
using IsOver = std::function<bool()>;

/// Reads up to the end. Once `is_over`, it reads only what had been written by then.
class PipeReader {
 public:
  PipeReader(int descriptor, IsOver is_over)
      : descriptor_(descriptor), is_over_(std::move(is_over)) {}

  /// Empty at the end.
  std::string piece();
  /// Without its line break. Nothing at the end, or after one that is too long, of which it warns.
  std::optional<std::string> line();

 private:
  int descriptor_;
  IsOver is_over_;
  std::optional<std::size_t> left_;
  std::string unread_;
};

/// On failure, errno says why.
bool write_to_pipe(int descriptor, std::string_view bytes, const IsOver& is_over = {});

/// From its start on, SIGTERM and SIGHUP are passed on to it, and no signal that asks for an end
/// ends picket. SIGINT and SIGQUIT reach it through their process group. There is one at most.
class PipedCommand {
 public:
  /// Without `takes_input` it has picket's own.
  PipedCommand(const std::vector<std::string>& command, bool takes_input);

  /// If not, it has said why, and has done nothing.
  bool has_started() const { return has_started_; }
  /// As Process::poll.
  std::optional<int> poll();
  int wait();
  void signal(int number) const;

  /// Whether picket has been asked to end.
  static bool was_signalled();

  net::File input;  // does not block
  net::File output;

 private:
  std::optional<Process> process_;
  bool has_started_ = false;
};

}  // namespace picket::worker
