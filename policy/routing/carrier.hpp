#pragma once

#include <optional>
#include <string>

#include "policy/message/message.hpp"
#include "policy/message/target.hpp"
#include "policy/refusal.hpp"

// A fence's name and token from a client that cannot set headers.
namespace picket {

/// Both are as the client gave them, and are checked like the headers that they stand for.
struct Carried {
  std::string name;  // empty leaves it to the route
  std::string token;
  std::string prefix;  // the start of the path that held them, if it did
};

/// Reads Basic proxy credentials, NAME:TOKEN.
Checked<std::optional<Carried>> read_proxy_credentials(const Headers& headers);

/// Takes /_picket/NAME/TOKEN off the front of the target, if it is there.
Checked<std::optional<Carried>> take_path_prefix(Target& target);

}  // namespace picket
