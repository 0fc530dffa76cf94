#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"
#include "policy/message/chunked.hpp"
#include "policy/message/message.hpp"

namespace picket::http {

inline constexpr std::size_t max_request_head = std::size_t{32} * 1024;
inline constexpr std::size_t max_response_head = std::size_t{60} * 1024;

/// Finds where a head ends in input that grows, looking at each byte once.
class HeadScanner {
 public:
  enum class Status : std::uint8_t { incomplete, complete, too_large, bare_line_feed };

  /// A server's lines may end in LF after any number of CRs, and empty ones may precede its head.
  explicit HeadScanner(Sender sender = Sender::client) : sender_(sender) {}

  Status scan(std::string_view input, std::size_t limit);

  /// The head's size, once it is complete.
  std::size_t size() const { return scanned_; }

 private:
  Sender sender_;
  bool has_first_line_ = false;
  std::size_t line_start_ = 0;
  std::size_t scanned_ = 0;
};

struct ParsedResponse {
  ResponseHead head;
  bool is_http_1_0 = false;
};

/// Each takes one whole head, with its empty line.
Result<RequestHead> parse_request_head(std::string_view text);
Result<ParsedResponse> parse_response_head(std::string_view text);

/// Appends the status line, with the usual reason if the head has none.
void append_status_line(Bytes& out, const ResponseHead& head);

/// Whether the sender of these headers means to keep the connection open.
bool is_persistent(const Headers& headers, bool is_http_1_0);

}  // namespace picket::http
