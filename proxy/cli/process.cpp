#include "proxy/cli/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "policy/base/text.hpp"
#include "proxy/telemetry/access_log.hpp"

namespace picket::cli {
namespace {

net::File open_terminal_if_foreground() {
  net::File terminal(::isatty(STDIN_FILENO) == 1 ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : -1);
  return terminal && ::tcgetpgrp(terminal.get()) == ::getpgrp() ? std::move(terminal) : net::File();
}

std::vector<std::string> environment_of(const Launch& launch) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!launch.variables.contains(std::string(cut(*entry, '=').first))) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : launch.variables) {
    entries.push_back(fmt::format("{}={}", name, value));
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

[[noreturn]] void become(const Launch& launch, pid_t parent) {
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent) {
    ::_exit(126);
  }
  if (launch.output >= 0) {
    ::dup2(launch.output, STDOUT_FILENO);
  }
  std::signal(SIGPIPE, SIG_DFL);
  std::vector<std::string> command = launch.command;
  std::vector<std::string> environment = environment_of(launch);
  ::execvpe(command.front().c_str(), pointers_to(command).data(), pointers_to(environment).data());
  const int status = errno == ENOENT ? 127 : 126;
  telemetry::log_message(
      fmt::format("cannot run {}: {}", quote(command.front()), net::last_error()));
  ::_exit(status);
}

}  // namespace

Process::Process(const Launch& launch)
    : terminal_(launch.is_own_group ? open_terminal_if_foreground() : net::File()) {
  const pid_t parent = ::getpid();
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
    give_terminal_to(child);
  }
  if (id_ == 0) {
    become(launch, parent);
  }
}

Process::~Process() { give_terminal_to(::getpgrp()); }

void Process::give_terminal_to(pid_t group) const {
  if (terminal_) {
    const auto before = std::signal(SIGTTOU, SIG_IGN);
    ::tcsetpgrp(terminal_.get(), group);
    std::signal(SIGTTOU, before);
  }
}

std::optional<int> Process::reap(int flags) {
  int status = 0;
  if (status_ || ::waitpid(id_, &status, flags) != id_) {
    return status_;
  }
  if (WIFSTOPPED(status)) {
    give_terminal_to(::getpgrp());
    was_suspended_ = true;
    std::raise(SIGTSTP);
  } else {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_;
}

std::optional<int> Process::poll() { return reap(terminal_ ? WNOHANG | WUNTRACED : WNOHANG); }

int Process::wait() { return reap(0).value_or(126); }

void Process::resume() {
  was_suspended_ = false;
  if (::tcgetpgrp(terminal_.get()) == ::getpgrp()) {
    give_terminal_to(id_);
  }
  signal_group(SIGCONT);
}

void Process::signal_group(int signal) const {
  if (id_ > 0) {
    ::kill(-id_, signal);
  }
}

bool Process::is_group_alive() const { return id_ > 0 && ::kill(-id_, 0) == 0; }

}  // namespace picket::cli
