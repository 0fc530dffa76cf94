#pragma once

#include <cstdint>
#include <optional>

#include "proxy/net/file.hpp"

namespace picket::net {

/// The id of the user who owns the other end of a TCP connection. There is none if that end is on
/// another machine or has been closed, or if the kernel will not say. It takes one look into a hash
/// table of the kernel's, and never waits.
std::optional<std::uint32_t> user_of_peer(int socket);

/// A line to the kernel's tables of sockets, for the network namespace of the calling process.
File open_diagnostics();
/// For a socket of the namespace in which `diagnostics` was opened.
std::optional<std::uint32_t> user_of_peer(int socket, const File& diagnostics);

}  // namespace picket::net
