#pragma once

#include "policy/message/message.hpp"

namespace picket {

// NTLM and its relatives log in a connection, not a request: the server takes all that follows on
// it for the same user's, with no header to say so (RFC 4559).

/// Whether a request with these headers is a step of such a login.
bool logs_connection_in(const Headers& request);

/// Whether an answer offers one.
bool offers_connection_login(const ResponseHead& answer);

}  // namespace picket
