#pragma once

#include <string_view>

#include "policy/message/message.hpp"

namespace picket {

/// The fields among an answer's trailer `lines` that are passed on. Some clients merge trailers
/// into the headers, so those that would then change how the answer is read are dropped, as are
/// those that `connection`, the value of its Connection header, lists.
Headers read_trailers(std::string_view lines, std::string_view connection);

/// Whether the client has said that it heeds trailers, and can be sent them.
bool asks_for_trailers(const RequestHead& head);

}  // namespace picket
