#pragma once

#include "proxy/http/channel.hpp"

namespace picket::http {

/// Copies bytes both ways until both sides have closed, one fails, or neither has sent for `idle`.
Async<> tunnel(Channel& one, Channel& other, net::Timeout idle);

}  // namespace picket::http
