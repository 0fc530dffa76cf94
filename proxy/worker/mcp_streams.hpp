#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "policy/protocols/mcp/stdio.hpp"
#include "proxy/net/file.hpp"

namespace picket::worker {

/// The ways to an MCP client, which is on standard output, and to its server. Safe on any thread.
class McpStreams {
 public:
  explicit McpStreams(net::File to_server) : server_(std::move(to_server)) {}

  /// Each gives whether the whole line was written.
  bool to_client(const std::string& text);
  /// No other line can come between `is_wanted` and this one.
  bool to_server(const std::string& text, const std::function<bool()>& is_wanted = {});
  /// Answers a request that goes no further.
  void refuse(const mcp::Line& line, std::string_view problem);
  void close_server();

  std::atomic<bool> is_server_gone = false;

 private:
  std::mutex client_mutex_;
  std::mutex server_mutex_;
  net::File server_;
};

}  // namespace picket::worker
