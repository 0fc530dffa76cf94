#include "proxy/worker/claim_socket.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstddef>

#include "policy/base/text.hpp"
#include "policy/base/units.hpp"
#include "proxy/net/clocks.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/errand.hpp"
#include "proxy/worker/files.hpp"

namespace picket::worker {
namespace {

constexpr std::size_t most_bytes_read = 256 * kib;

struct ClaimAddress {
  /// Containers may share a network namespace, and yet count their processes apart.
  explicit ClaimAddress(pid_t run) {
    struct stat numbering{};
    ::stat("/proc/self/ns/pid", &numbering);
    const std::string name = fmt::format("picket-run/{}/{}", numbering.st_ino, run);
    name.copy(&address.sun_path[1], name.size());
    size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size = 0;
};

net::File unix_socket() { return net::File(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

/// One that the command can reach. A socket stays in the namespace in which it was made.
Result<net::File> socket_for(const Launch& launch) {
  if (!launch.enter) {
    net::File socket = unix_socket();
    return socket ? Result<net::File>(std::move(socket)) : Error{net::last_error()};
  }
  Descriptors made = in_child([&](std::vector<net::File>& opened) {
    const std::optional<Failure> failure = launch.enter();
    return failure || opened.emplace_back(unix_socket()) ? failure : Failure{"make a socket"};
  });
  return made ? Result<net::File>(std::move(made->front())) : made.error();
}

std::optional<ucred> peer_of_socket(const net::File& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool is_known = ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
  return is_known ? std::optional(peer) : std::nullopt;
}

/// The time since the machine started, as /proc counts it.
std::uint64_t ticks_now() {
  return static_cast<std::uint64_t>(net::time_since_boot() * ::sysconf(_SC_CLK_TCK) /
                                    std::chrono::seconds(1));
}

std::string about_process(pid_t id, std::string_view file) {
  const std::string path = fmt::format("/proc/{}/{}", id, file);
  return read_up_to(net::File(::open(path.c_str(), O_RDONLY | O_CLOEXEC)), most_bytes_read);
}

/// Zero for what cannot be told.
struct Descent {
  pid_t parent = 0;
  std::uint64_t started_at = 0;
};

Descent descent_of(pid_t id) {
  const std::string line = about_process(id, "stat");
  const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
  if (fields.size() <= 20) {
    return {.parent = id == ::getpid() ? ::getppid() : 0};
  }
  return {static_cast<pid_t>(parse_decimal(fields[2]).value_or(0)),
          parse_decimal(fields[20]).value_or(0)};
}

bool looks_like_run(pid_t id) {
  const std::string line = about_process(id, "cmdline");
  const auto [program, rest] = cut(line, '\0');
  const std::string_view name = program.substr(program.rfind('/') + 1);
  return (name == "picket" || name == program_invocation_short_name) &&
         cut(rest, '\0').first == "run";
}

/// Nothing if that process has no such socket.
std::optional<std::string> note_from(pid_t id) {
  const net::File socket = unix_socket();
  const timeval patience{.tv_sec = 5};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const ClaimAddress address(id);
  if (::connect(socket.get(), address.get(), address.size) != 0 ||
      peer_of_socket(socket).value_or(ucred{}).pid != id) {
    return std::nullopt;
  }
  return read_up_to(socket, most_bytes_read);
}

}  // namespace

ClaimSocket::ClaimSocket(const RunClaim& claim, const Launch& launch) {
  for (const std::string& field : {std::to_string(ticks_now()), claim.task, claim.token, claim.api,
                                   claim.ca_file, claim.secret}) {
    note_.append(field).append(1, '\0');
  }
  Result<net::File> made = socket_for(launch);
  const ClaimAddress address(::getpid());
  if (!made || ::bind(made->get(), address.get(), address.size) != 0 ||
      ::listen(made->get(), SOMAXCONN) != 0) {
    telemetry::log_message("picket once, mcp and heard will need the command's environment: " +
                           (made ? net::last_error() : made.error().message));
    return;
  }
  socket_ = std::move(*made);
  // A thread may take locks as it starts, which a child that is forked meanwhile would never get.
  thread_ = std::thread([this] {
    has_started_.count_down();
    serve();
  });
  has_started_.wait();
}

ClaimSocket::~ClaimSocket() {
  if (thread_.joinable()) {
    is_closed_ = true;
    ::shutdown(socket_.get(), SHUT_RDWR);
    thread_.join();
  }
}

// It takes no memory and no lock, as picket forks meanwhile.
void ClaimSocket::serve() {
  while (!is_closed_) {
    const net::File caller(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    const auto peer = peer_of_socket(caller);
    if (peer && (peer->uid == ::geteuid() || peer->uid == 0)) {
      was_asked_ = true;
      ::send(caller.get(), note_.data(), note_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    } else if (!caller && !is_closed_) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));  // as when descriptors run out
    }
  }
}

Result<std::optional<RunClaim>> ask_run_above() {
  constexpr int most_generations = 1024;
  Descent below = descent_of(::getpid());
  for (int step = 0; step < most_generations && below.parent > 0;
       ++step, below = descent_of(below.parent)) {
    const std::optional<std::string> note = note_from(below.parent);
    if (!note && !looks_like_run(below.parent)) {
      continue;
    }
    const auto fields = split(note ? std::string_view(*note) : "", '\0');
    if (fields.size() != 7) {
      return Error{
          "the picket run above this process does not give its claim: it may be paused, or "
          "another user's"};
    }
    // A run adopts what its commands leave behind.
    if (below.started_at > 0 && below.started_at < parse_decimal(fields[0]).value_or(0)) {
      return Error{"this process is left over from a claim that has ended"};
    }
    return RunClaim{std::string(fields[1]), std::string(fields[2]), std::string(fields[3]),
                    std::string(fields[4]), std::string(fields[5])};
  }
  return std::nullopt;
}

}  // namespace picket::worker
