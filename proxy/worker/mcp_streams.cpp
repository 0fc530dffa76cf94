#include "proxy/worker/mcp_streams.hpp"

#include <fmt/core.h>

#include "proxy/telemetry/log.hpp"
#include "proxy/worker/piped.hpp"

namespace picket::worker {

bool McpStreams::to_client(const std::string& text) {
  const std::scoped_lock lock(client_mutex_);
  return write_to_pipe(STDOUT_FILENO, text + '\n');
}

bool McpStreams::to_server(const std::string& text, const std::function<bool()>& is_wanted) {
  const std::scoped_lock lock(server_mutex_);
  return !is_server_gone && (!is_wanted || is_wanted()) &&
         write_to_pipe(server_.get(), text + '\n', [this] { return is_server_gone.load(); });
}

void McpStreams::refuse(const mcp::Line& line, std::string_view problem) {
  const std::string words = fmt::format("{}{} Nothing was sent to the server.", problem,
                                        problem.ends_with('.') ? "" : ".");
  if (const std::string error = line.error(words); !error.empty()) {
    to_client(error);
  } else {
    telemetry::log_message(words);
  }
}

void McpStreams::close_server() {
  const std::scoped_lock lock(server_mutex_);
  server_ = net::File();
}

}  // namespace picket::worker
