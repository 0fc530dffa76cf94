#pragma once

#include "policy/base/time.hpp"
#include "policy/message/message.hpp"

namespace picket {

/// Makes the headers of an answer that was recorded `elapsed` ago true of the present. It may lose
/// its Date, and then gets a new one when it is sent.
void age_headers(Headers& headers, Duration elapsed);

}  // namespace picket
