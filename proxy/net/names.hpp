#pragma once

#include <string>
#include <vector>

#include "proxy/net/tcp.hpp"

namespace picket::net {

/// The IP addresses of a host, by `getaddrinfo`, which can take long and cannot be cancelled. So
/// all who ask for one name share one lookup, on a thread of its own.
Async<Result<std::vector<std::string>, NotSent>> look_up(const Address& address, Deadline deadline);

}  // namespace picket::net
