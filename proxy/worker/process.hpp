#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "proxy/net/file.hpp"
#include "proxy/worker/errand.hpp"

namespace picket::worker {

/// Set on top of picket's own. One without a value is taken away.
using Variables = std::map<std::string, std::optional<std::string>>;

struct Launch {
  std::vector<std::string> command;
  Variables variables;
  int input = -1;  // descriptors in place of standard input and output
  int output = -1;
  int failure = -1;  // gets a byte if the command cannot be started
  /// A process group of its own, which gets picket's terminal if it reads from that. picket
  /// adopts and reaps its orphans, and with them any other child that ends.
  bool is_own_group = false;
  /// Runs in the child, which starts the command only if this succeeds.
  std::function<std::optional<Failure>()> enter;
};

/// A child process. It is killed if picket dies.
class Process {
 public:
  /// If the command cannot be started, the child says why and exits with 126 or 127, as in a shell.
  explicit Process(const Launch& launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Negative if there is no process.
  pid_t id() const { return id_; }
  /// Its exit status, or 128 plus the signal that ended it, if it has ended. If it has been stopped
  /// from the terminal, this calls `suspend`.
  std::optional<int> poll();
  int wait();
  /// Stops the group, and then picket. Once picket is continued, the group still awaits `resume`.
  void suspend();
  bool was_suspended() const { return was_suspended_; }
  void resume();
  /// Whether the keyboard's signals go to its group, and not to picket.
  bool has_terminal() const { return terminal_ && ::tcgetpgrp(terminal_.get()) == id_; }

  void signal_group(int signal) const;
  void reap_orphans();
  /// Whether any process of the group is left.
  bool is_group_alive();

 private:
  std::optional<int> reap(int flags);
  void pass_terminal(pid_t from, pid_t to) const;

  net::File terminal_;  // picket's, if it has one
  bool wants_terminal_;
  pid_t id_;
  std::optional<int> status_;
  bool was_suspended_ = false;
};

/// Without those that picket was started to ignore, as by nohup: the command is to ignore them too.
std::vector<int> unless_ignored(std::vector<int> signals);

}  // namespace picket::worker
