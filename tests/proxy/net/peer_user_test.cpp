#include "proxy/net/peer_user.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string>

#include "proxy/net/file.hpp"

namespace picket::test {
namespace {

/// A connection over loopback.
struct SocketPair {
  SocketPair(const char* listen_at, const char* connect_to) {
    const net::File listener = open_socket(listen_at, "0", ::bind);
    sockaddr_in6 bound{};  // the port is in the same place in either family
    socklen_t size = sizeof bound;
    if (listener && ::listen(listener.get(), 1) == 0 &&
        ::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&bound), &size) == 0) {
      client = open_socket(connect_to, std::to_string(ntohs(bound.sin6_port)), ::connect);
      server = net::File(client ? ::accept(listener.get(), nullptr, nullptr) : -1);
    }
  }

  static net::File open_socket(const char* host, const std::string& port,
                               decltype(&::connect) attach) {
    const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (::getaddrinfo(host, port.c_str(), &hints, &found) != 0) {
      return net::File();
    }
    net::File file(::socket(found->ai_family, SOCK_STREAM, 0));
    const bool is_attached = attach(file.get(), found->ai_addr, found->ai_addrlen) == 0;
    ::freeaddrinfo(found);
    return is_attached ? std::move(file) : net::File();
  }

  net::File client;
  net::File server;
};

TEST(PeerUsers, AreFoundInEitherFamily) {
  const char* const mapped = "::ffff:127.0.0.1";
  for (const auto& [listen_at, connect_to] :
       {std::pair<const char*, const char*>{"127.0.0.1", "127.0.0.1"},
        {"::1", "::1"},
        {mapped, "127.0.0.1"},
        {"127.0.0.1", mapped}}) {
    const SocketPair pair(listen_at, connect_to);
    EXPECT_EQ(net::user_of_peer(pair.server.get()), ::geteuid()) << listen_at << ' ' << connect_to;
  }
}

TEST(PeerUsers, AreKnownAfterAHalfCloseButNotAfterAClose) {
  SocketPair pair("127.0.0.1", "127.0.0.1");
  ::shutdown(pair.client.get(), SHUT_WR);
  EXPECT_EQ(net::user_of_peer(pair.server.get()), ::geteuid());
  pair.client = net::File();
  EXPECT_EQ(net::user_of_peer(pair.server.get()), std::nullopt);
}

}  // namespace

}  // namespace picket::test
