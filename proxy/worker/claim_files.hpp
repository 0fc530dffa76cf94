// How a command learns of its claim, and gives its result.

#pragma once

#include <string>

#include "policy/json/json.hpp"
#include "proxy/worker/private_folder.hpp"
#include "proxy/worker/process.hpp"

namespace picket::worker {

/// Writes the claim's file, and gives the variables about the claim. Fails only if the command
/// could not learn its payload.
Result<Variables> hand_over(const Json& claim, PrivateFolder& folder);

/// What the command has written to PICKET_RESULT_FILE, as compact JSON. Empty if that is nothing.
Result<std::string> read_result(const PrivateFolder& folder);

}  // namespace picket::worker
