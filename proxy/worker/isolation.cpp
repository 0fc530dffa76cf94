#include "proxy/worker/isolation.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

#include <array>
#include <cstring>

#include "policy/base/text.hpp"
#include "policy/base/units.hpp"
#include "policy/forwarder/stub_resolver.hpp"
#include "proxy/net/peer_user.hpp"
#include "proxy/worker/files.hpp"

namespace picket::worker {
namespace {

using net::File;

bool write_text(const char* path, std::string_view text) {
  const File file(::open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  return file && file.write_all(text);
}

bool map_to_itself(const char* path, unsigned id) {
  std::array<char, 32> line{};
  fmt::format_to(line.data(), "{0} {0} 1", id);
  return write_text(path, line.data());
}

/// In which the user keeps their ids.
bool unshare_users() {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  return ::unshare(CLONE_NEWUSER) == 0 && write_text("/proc/self/setgroups", "deny") &&
         map_to_itself("/proc/self/uid_map", user) && map_to_itself("/proc/self/gid_map", group);
}

/// As `ip route add local default dev lo`.
bool make_all_local(std::uint8_t family) {
  const struct {
    nlmsghdr header;
    rtmsg route;
    rtattr attribute;
    unsigned device;
  } request{{.nlmsg_len = sizeof request,
             .nlmsg_type = RTM_NEWROUTE,
             .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK},
            {.rtm_family = family,
             .rtm_table = RT_TABLE_LOCAL,
             .rtm_protocol = RTPROT_BOOT,
             .rtm_scope = RT_SCOPE_HOST,
             .rtm_type = RTN_LOCAL},
            {.rta_len = RTA_LENGTH(sizeof(unsigned)), .rta_type = RTA_OIF},
            ::if_nametoindex("lo")};
  struct {
    nlmsghdr header;
    int error;
  } answer{};
  const File kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (!kernel || ::send(kernel.get(), &request, sizeof request, 0) < 0 ||
      ::recv(kernel.get(), &answer, sizeof answer, 0) < 0) {
    return false;
  }
  errno = -answer.error;
  return answer.error == 0;
}

bool set_up_loopback(const File& socket) {
  ifreq up{};
  std::string_view("lo").copy(up.ifr_name, IFNAMSIZ);
  up.ifr_flags = IFF_UP;
  // With no address but 127.0.0.1, getaddrinfo may take the machine to have no IPv4.
  ifreq alias{};
  std::string_view("lo:1").copy(alias.ifr_name, IFNAMSIZ);
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(StubResolver::own_address)}};
  std::memcpy(&alias.ifr_addr, &address, sizeof address);
  if (::ioctl(socket.get(), SIOCSIFFLAGS, &up) != 0 ||
      ::ioctl(socket.get(), SIOCSIFADDR, &alias) != 0) {
    return false;
  }
  make_all_local(AF_INET6);  // which a machine may not have
  return make_all_local(AF_INET);
}

bool bind_to_port(const File& socket, std::uint16_t port) {
  // An unbound socket has its family's wildcard address, and both keep the port in one place.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  auto* const any = reinterpret_cast<sockaddr*>(&address);
  ::getsockname(socket.get(), any, &size);
  address.sin6_port = htons(port);
  return ::bind(socket.get(), any, size) == 0;
}

std::string read_name_services() {
  std::string text = "hosts: files dns\n";
  const auto usual = read_file("/etc/nsswitch.conf", mib);
  for (const std::string_view line : split(usual ? std::string_view(*usual) : "", '\n')) {
    text.append(trim(line).starts_with("hosts") ? "" : line).append(1, '\n');
  }
  return text;
}

/// Leaves the stub resolver as the only source of addresses, in a new mount namespace.
std::optional<Failure> replace_name_files(std::string_view name_services) {
  struct Cover {
    const char* source;
    const char* target;
    const char* action;
    std::string_view text;
  };
  const auto covers = std::to_array<Cover>({
      {"/proc/resolv.conf", "/etc/resolv.conf", "cover /etc/resolv.conf",
       "nameserver 127.0.0.1\nsearch .\n"},
      {"/proc/hosts", "/etc/hosts", "cover /etc/hosts", "127.0.0.1 localhost\n::1 localhost\n"},
      {"/proc/nsswitch.conf", "/etc/nsswitch.conf", "cover /etc/nsswitch.conf", name_services},
  });
  // The new files are on no disk. Their file system covers /proc for a moment, for want of a place.
  if (::unshare(CLONE_NEWNS) != 0 ||
      ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
      ::mount("picket", "/proc", "tmpfs", 0, nullptr) != 0) {
    return Failure{"make a mount namespace"};
  }
  for (const auto& [source, target, action, text] : covers) {
    // Where one is missing, the defaults do the same.
    if (!write_text(source, text) ||
        (::mount(source, target, nullptr, MS_BIND, nullptr) != 0 && errno != ENOENT)) {
      return Failure{action};
    }
  }
  return ::umount("/proc") == 0 ? std::nullopt : std::optional(Failure{"uncover /proc"});
}

/// The members of an Isolation, with the user namespace last.
std::optional<Failure> make_namespaces(std::string_view name_services, std::vector<File>& files) {
  // In a user namespace, root would lose its rights over other users' files.
  const bool needs_users = ::unshare(CLONE_NEWNET) != 0;
  if (needs_users && (!unshare_users() || ::unshare(CLONE_NEWNET) != 0)) {
    return Failure{"make them"};
  }
  File name_server(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!name_server || !set_up_loopback(name_server) || !bind_to_port(name_server, 53)) {
    return Failure{"set up their loopback"};
  }
  // A trial, so that `enter` fails before any claim.
  if (const auto failure = replace_name_files(name_services)) {
    return failure;
  }
  files.emplace_back(::open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC));
  files.push_back(std::move(name_server));
  files.push_back(net::open_diagnostics());
  if (needs_users) {
    files.emplace_back(::open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC));
  }
  if (std::ranges::any_of(files, [](const File& file) { return !file; })) {
    return Failure{"keep them open"};
  }
  return std::nullopt;
}

}  // namespace

Result<Isolation> Isolation::make() {
  Isolation isolation;
  isolation.name_services_ = read_name_services();
  Descriptors files = in_child(
      [&](std::vector<File>& opened) { return make_namespaces(isolation.name_services_, opened); });
  if (!files) {
    return Error{
        "--isolate needs user and network namespaces, which this system or container does not "
        "allow: " +
        files.error().message};
  }
  files->resize(4);
  isolation.network_ = std::move((*files)[0]);
  isolation.name_server_ = std::move((*files)[1]);
  isolation.diagnostics_ = std::move((*files)[2]);
  isolation.users_ = std::move((*files)[3]);
  return isolation;
}

std::optional<Failure> Isolation::join() const {
  if ((users_ && ::setns(users_.get(), CLONE_NEWUSER) != 0) ||
      ::setns(network_.get(), CLONE_NEWNET) != 0) {
    return Failure{"enter the namespaces of --isolate"};
  }
  return std::nullopt;
}

std::optional<Failure> Isolation::enter() const {
  const auto failure = join();
  return failure ? failure : replace_name_files(name_services_);
}

Result<std::vector<File>> Isolation::new_sockets(std::size_t count) const {
  return in_child([&](std::vector<File>& sockets) -> std::optional<Failure> {
    if (const auto failure = join()) {
      return failure;
    }
    while (sockets.size() < count) {
      // In a new namespace one for IPv6 takes IPv4 too.
      const int both = ::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
      if (!sockets.emplace_back(both >= 0 ? both
                                          : ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))) {
        return Failure{"make a socket"};
      }
    }
    return std::nullopt;
  });
}

std::optional<Error> Isolation::listen_at(const File& socket, std::uint16_t port) {
  if (!bind_to_port(socket, port) || ::listen(socket.get(), SOMAXCONN) != 0) {
    return Error{fmt::format("cannot take the isolated command's connections to port {}: {}", port,
                             net::last_error())};
  }
  return std::nullopt;
}

}  // namespace picket::worker
