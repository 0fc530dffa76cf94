#pragma once

#include <string>

#include "policy/base/result.hpp"
#include "proxy/net/file.hpp"

namespace picket::worker {

/// On failure, errno says why.
bool open_pipe(net::File& reading, net::File& writing);

/// Blocks until the end, a failure, or at least `enough_bytes`.
std::string read_up_to(const net::File& file, std::size_t enough_bytes);

/// All of a regular file, or no text if there is no such file.
Result<std::string> read_file(const std::string& path, std::size_t most_bytes);

}  // namespace picket::worker
