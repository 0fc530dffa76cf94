#include "proxy/worker/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "policy/base/text.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::worker {
namespace {

std::vector<std::string> environment_of(const Launch& launch) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!launch.variables.contains(std::string(cut(*entry, '=').first))) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : launch.variables) {
    if (value) {
      entries.push_back(fmt::format("{}={}", name, *value));
    }
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

/// As log_message, but for a forked child.
void log_failure(const Failure& failure) {
  std::array<char, 2048> line{};
  const char* const end = fmt::format_to_n(line.data(), line.size(), "picket: cannot {}: {}\n",
                                           failure.action, ::strerrordesc_np(failure.cause))
                              .out;
  std::fwrite(line.data(), 1, static_cast<std::size_t>(end - line.data()), stderr);
}

/// Its arguments are made before the fork: see errand.hpp. `action` names the start of the command.
[[noreturn]] void become(const Launch& launch, pid_t parent, const std::vector<char*>& command,
                         const std::vector<char*>& environment, const std::string& action) {
  if (const auto failure = launch.enter ? launch.enter() : std::nullopt) {
    log_failure(*failure);
    ::_exit(126);
  }
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent) {
    ::_exit(126);
  }
  if (launch.input >= 0) {
    ::dup2(launch.input, STDIN_FILENO);
  }
  if (launch.output >= 0) {
    ::dup2(launch.output, STDOUT_FILENO);
  }
  std::signal(SIGPIPE, SIG_DFL);
  ::execvpe(command.front(), command.data(), environment.data());
  const Failure failure{action.c_str()};
  log_failure(failure);
  net::File(launch.failure).write_all("!");
  ::_exit(failure.cause == ENOENT ? 127 : 126);
}

}  // namespace

Process::Process(const Launch& launch)
    : terminal_(launch.is_own_group ? ::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1),
      wants_terminal_(::isatty(STDIN_FILENO) == 1) {
  const pid_t parent = ::getpid();
  const pid_t own_group = ::getpgrp();
  if (launch.is_own_group) {
    // Where nothing else reaps them, as in many containers, they would keep the group alive.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  }
  std::vector<std::string> words = launch.command;
  std::vector<std::string> entries = environment_of(launch);
  const std::vector<char*> command = pointers_to(words);
  const std::vector<char*> environment = pointers_to(entries);
  const std::string action = "run " + quote(words.front());
  std::fflush(nullptr);
  id_ = ::fork();
  if (id_ < 0) {
    telemetry::log_message("cannot start a process: " + net::last_error());
    status_ = 126;
    return;
  }
  if (launch.is_own_group) {
    // Both sides do it, since either may run first.
    const pid_t child = id_ == 0 ? ::getpid() : id_;
    ::setpgid(child, child);
    pass_terminal(own_group, wants_terminal_ ? child : own_group);
  }
  if (id_ == 0) {
    become(launch, parent, command, environment, action);
  }
}

Process::~Process() { pass_terminal(id_, ::getpgrp()); }

void Process::pass_terminal(pid_t from, pid_t to) const {
  if (terminal_ && ::tcgetpgrp(terminal_.get()) == from) {
    const auto before = std::signal(SIGTTOU, SIG_IGN);
    ::tcsetpgrp(terminal_.get(), to);
    std::signal(SIGTTOU, before);
  }
}

std::optional<int> Process::reap(int flags) {
  int status = 0;
  if (status_ || ::waitpid(id_, &status, flags) != id_) {
    return status_;
  }
  if (!WIFSTOPPED(status)) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  } else if (const int signal = WSTOPSIG(status); signal != SIGSTOP) {
    wants_terminal_ = wants_terminal_ || signal != SIGTSTP;
    was_suspended_ = true;
    if (signal == SIGTSTP || ::tcgetpgrp(terminal_.get()) != ::getpgrp()) {
      suspend();
    }
  }
  return status_;
}

std::optional<int> Process::poll() { return reap(terminal_ ? WNOHANG | WUNTRACED : WNOHANG); }

int Process::wait() { return reap(0).value_or(126); }

void Process::suspend() {
  signal_group(SIGSTOP);
  pass_terminal(id_, ::getpgrp());
  was_suspended_ = true;
  const struct sigaction usual{};
  struct sigaction before{};
  ::sigaction(SIGTSTP, &usual, &before);
  std::raise(SIGTSTP);
  ::sigaction(SIGTSTP, &before, nullptr);
}

void Process::resume() {
  was_suspended_ = false;
  pass_terminal(::getpgrp(), wants_terminal_ ? id_ : ::getpgrp());
  signal_group(SIGCONT);
}

void Process::signal_group(int signal) const {
  if (id_ > 0) {
    ::kill(-id_, signal);
  }
}

void Process::reap_orphans() {
  siginfo_t ended{};
  while (::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0) {
    if (const pid_t id = std::exchange(ended.si_pid, 0); id == id_ && !status_) {
      reap(WNOHANG);
    } else {
      ::waitpid(id, nullptr, WNOHANG);
    }
  }
}

bool Process::is_group_alive() {
  reap_orphans();
  return id_ > 0 && (::kill(-id_, 0) == 0 || errno == EPERM);
}

std::vector<int> unless_ignored(std::vector<int> signals) {
  std::erase_if(signals, [](int signal) {
    struct sigaction action{};
    return ::sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN;
  });
  return signals;
}

}  // namespace picket::worker
