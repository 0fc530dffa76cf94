#include "proxy/worker/piped.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <array>
#include <atomic>
#include <csignal>

#include "policy/base/units.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/files.hpp"

namespace picket::worker {
namespace {

constexpr std::size_t longest_line = 256 * mib;
constexpr int glance_ms = 100;

std::atomic<pid_t> piped_process = 0;  // until it is reaped
std::atomic<bool> is_signalled = false;

void pass_signal_on(int number) {
  const int before = errno;
  is_signalled = true;
  if (const pid_t id = piped_process; id > 0 && (number == SIGTERM || number == SIGHUP)) {
    ::kill(id, number);
  }
  errno = before;
}

void catch_ending_signals() {
  struct sigaction action{};
  action.sa_handler = pass_signal_on;
  action.sa_flags = SA_RESTART;
  for (const int number : unless_ignored({SIGHUP, SIGINT, SIGQUIT, SIGTERM})) {
    ::sigaction(number, &action, nullptr);
  }
}

bool becomes_ready(int descriptor, short event) {
  pollfd wanted{.fd = descriptor, .events = event};
  return ::poll(&wanted, 1, glance_ms) > 0;
}

}  // namespace

std::string PipeReader::piece() {
  std::array<char, 64 * kib> buffer;  // left unset: the kernel fills in what is read
  while (true) {
    if (int waiting = 0; !left_ && is_over_()) {
      left_ = ::ioctl(descriptor_, FIONREAD, &waiting) == 0 ? static_cast<std::size_t>(waiting) : 0;
    }
    const std::size_t most = std::min(left_.value_or(buffer.size()), buffer.size());
    if (most == 0) {
      return "";
    }
    if (!becomes_ready(descriptor_, POLLIN)) {
      left_ = left_ ? std::optional<std::size_t>(0) : std::nullopt;
      continue;
    }
    const ssize_t size = ::read(descriptor_, buffer.data(), most);
    if (size > 0) {
      const auto bytes = static_cast<std::size_t>(size);
      left_ = left_ ? std::optional(*left_ - bytes) : std::nullopt;
      return {buffer.data(), bytes};
    }
    if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
      left_ = 0;
    }
  }
}

std::optional<std::string> PipeReader::line() {
  std::size_t end = unread_.find('\n');
  while (end == std::string::npos) {
    if (unread_.size() > longest_line) {
      telemetry::log_message("a message is longer than " + format_size(longest_line));
      return std::nullopt;
    }
    const std::string more = piece();
    if (more.empty() && unread_.empty()) {
      return std::nullopt;
    }
    const std::size_t searched = unread_.size();
    unread_ += more.empty() ? "\n" : more;
    end = unread_.find('\n', searched);
  }
  std::string rest = unread_.substr(end + 1);
  unread_.resize(end);
  return std::exchange(unread_, std::move(rest));
}

bool write_to_pipe(int descriptor, std::string_view bytes, const IsOver& is_over) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if ((errno != EAGAIN && errno != EINTR) || (is_over && is_over())) {
      return false;
    } else {
      becomes_ready(descriptor, POLLOUT);
    }
  }
  return true;
}

PipedCommand::PipedCommand(const std::vector<std::string>& command, bool takes_input) {
  net::File its_input;
  net::File its_output;
  net::File failure;
  net::File its_failure;
  if (!open_pipe(output, its_output) || !open_pipe(failure, its_failure) ||
      (takes_input &&
       (!open_pipe(its_input, input) || ::fcntl(input.get(), F_SETFL, O_NONBLOCK) != 0))) {
    telemetry::log_message("cannot make a pipe: " + net::last_error());
    return;
  }
  const Process& process = process_.emplace(Launch{.command = command,
                                                   .input = its_input.get(),
                                                   .output = its_output.get(),
                                                   .failure = its_failure.get()});
  piped_process = process.id();
  catch_ending_signals();
  its_failure = net::File();
  has_started_ =
      process.id() > 0 && PipeReader(failure.get(), [] { return false; }).piece().empty();
}

std::optional<int> PipedCommand::poll() {
  const std::optional<int> status = process_ ? process_->poll() : 126;
  if (status) {
    piped_process = 0;
  }
  return status;
}

int PipedCommand::wait() {
  const int status = process_ ? process_->wait() : 126;
  piped_process = 0;
  return status;
}

void PipedCommand::signal(int number) const {
  if (process_ && piped_process > 0) {
    ::kill(process_->id(), number);
  }
}

bool PipedCommand::was_signalled() { return is_signalled; }

}  // namespace picket::worker
