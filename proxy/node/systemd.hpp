#pragma once

#include <string_view>

namespace picket::node {

/// Sends a line of sd_notify(3)'s protocol, if a service manager is listening. It is one datagram,
/// which is not worth a dependency on libsystemd.
void tell_systemd(std::string_view state);

}  // namespace picket::node
