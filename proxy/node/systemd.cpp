#include "proxy/node/systemd.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "proxy/config/environment.hpp"
#include "proxy/net/file.hpp"

namespace picket::node {

void tell_systemd(std::string_view state) {
  const std::string path = config::own_variable("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return;
  }
  path.copy(address.sun_path, path.size());
  if (path.front() == '@') {
    address.sun_path[0] = '\0';  // an abstract socket
  }
  const net::File socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  ::sendto(socket.get(), state.data(), state.size(), MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

}  // namespace picket::node
