#pragma once

#include <string_view>

#include "proxy/worker/private_folder.hpp"
#include "proxy/worker/process.hpp"

namespace picket::worker {

/// Gives each variable by which programs find their CAs a file in `folder`, with the certificates
/// that those programs have trusted so far, and `authority`, in PEM.
Result<Variables> extend_trust(std::string_view authority, PrivateFolder& folder);

}  // namespace picket::worker
