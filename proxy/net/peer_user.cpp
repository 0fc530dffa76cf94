#include "proxy/net/peer_user.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

namespace picket::net {
namespace {

/// One end of a connection, as sock_diag takes it.
struct SocketEnd {
  std::uint8_t family = AF_INET;
  std::uint16_t port = 0;  // both in the network's byte order
  std::array<std::uint32_t, 4> address{};
};

/// `get_name` is getsockname or getpeername.
std::optional<SocketEnd> end_of(int socket, decltype(&::getsockname) get_name) {
  sockaddr_in6 v6{};
  socklen_t size = sizeof v6;
  if (get_name(socket, reinterpret_cast<sockaddr*>(&v6), &size) != 0) {
    return std::nullopt;
  }
  if (v6.sin6_family == AF_INET) {
    sockaddr_in v4{};
    std::memcpy(&v4, &v6, sizeof v4);
    return SocketEnd{AF_INET, v4.sin_port, {v4.sin_addr.s_addr}};
  }
  SocketEnd end{AF_INET6, v6.sin6_port};
  std::memcpy(end.address.data(), &v6.sin6_addr, sizeof end.address);
  return IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr) ? SocketEnd{AF_INET, end.port, {end.address[3]}} : end;
}

std::optional<inet_diag_msg> find_socket(const SocketEnd& from, const SocketEnd& to,
                                         const File& kernel) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{};
  question.header.nlmsg_len = sizeof question;
  question.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  question.header.nlmsg_flags = NLM_F_REQUEST;
  question.body.sdiag_family = from.family;
  question.body.sdiag_protocol = IPPROTO_TCP;
  question.body.idiag_states = ~0U;
  inet_diag_sockid& id = question.body.id;
  id.idiag_sport = from.port;
  id.idiag_dport = to.port;
  std::memcpy(id.idiag_src, from.address.data(), sizeof id.idiag_src);
  std::memcpy(id.idiag_dst, to.address.data(), sizeof id.idiag_dst);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  // The kernel has answered by the time that `send` returns. What does not fit here is dropped.
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  if (!kernel || ::send(kernel.get(), &question, sizeof question, 0) < 0 ||
      ::recv(kernel.get(), &answer, sizeof answer, 0) != ssize_t{sizeof answer} ||
      answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  return answer.body;
}

}  // namespace

File open_diagnostics() {
  return File(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
}

std::optional<std::uint32_t> user_of_peer(int socket) {
  return user_of_peer(socket, open_diagnostics());
}

std::optional<std::uint32_t> user_of_peer(int socket, const File& diagnostics) {
  const auto peer = end_of(socket, ::getpeername);
  const auto own = end_of(socket, ::getsockname);
  if (!peer || !own) {
    return std::nullopt;
  }
  const auto found = find_socket(*peer, *own, diagnostics);
  // A closed socket has no inode, and seems to be root's. For want of a connection, the kernel
  // gives a listener on that port. And once ours has been reset, a new one may have the same
  // addresses.
  if (!found || found->idiag_inode == 0 || found->id.idiag_dport != own->port ||
      !end_of(socket, ::getpeername)) {
    return std::nullopt;
  }
  return found->idiag_uid;
}

}  // namespace picket::net
