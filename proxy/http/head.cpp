#include "proxy/http/head.hpp"

#include <fmt/format.h>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <limits>
#include <utility>

namespace picket::http {
namespace {

namespace beast = boost::beast;
using ErrorCode = beast::error_code;
using Text = beast::string_view;

std::string_view view(Text text) { return {text.data(), text.size()}; }

/// Beast's parser, for the head only. Bodies are framed by framing.hpp's stricter rules.
template <bool IsRequest>
class HeadParser final : public beast::http::basic_parser<IsRequest> {
 public:
  RequestHead request;
  ParsedResponse response;

  std::optional<Error> parse(std::string_view text) {
    this->header_limit(std::numeric_limits<std::uint32_t>::max());
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    headers().reserve(text.size() + 128);
    ErrorCode error;
    this->put(boost::asio::const_buffer(text.data(), text.size()), error);
    if (error || !this->is_header_done()) {
      return Error{error ? error.message() : "incomplete head"};
    }
    return std::nullopt;
  }

 private:
  Headers& headers() { return IsRequest ? request.headers : response.head.headers; }

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                       ErrorCode& /*error*/) override {
    request.method = view(method);
    request.target = view(target);
    request.is_http_1_0 = version == 10;
  }

  void on_response_impl(int status, Text reason, int version, ErrorCode& /*error*/) override {
    response.head.status = static_cast<unsigned>(status);
    response.head.reason = view(reason);
    response.is_http_1_0 = version == 10;
  }

  void on_field_impl(beast::http::field /*field*/, Text name, Text value,
                     ErrorCode& error) override {
    if (!headers().try_add(view(name), view(value))) {
      error = beast::http::error::bad_value;
    }
  }

  // NOLINTBEGIN(readability-named-parameter)
  void on_header_impl(ErrorCode&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, ErrorCode&) override {}
  std::size_t on_body_impl(Text, ErrorCode&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, Text, ErrorCode&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text, ErrorCode&) override { return 0; }
  void on_finish_impl(ErrorCode&) override {}
  // NOLINTEND(readability-named-parameter)
};

}  // namespace

HeadScanner::Status HeadScanner::scan(std::string_view input, std::size_t limit) {
  const std::string_view allowed = input.substr(0, limit);
  for (std::size_t at = allowed.find('\n', scanned_); at != std::string_view::npos;
       at = allowed.find('\n', scanned_)) {
    scanned_ = at + 1;
    const std::size_t start = std::exchange(line_start_, scanned_);
    if (sender_ == Sender::client && (at == 0 || input[at - 1] != '\r')) {
      return Status::bare_line_feed;
    }
    const bool is_empty =
        sender_ == Sender::client ? at == start + 1 : input.find_first_not_of('\r', start) == at;
    if (is_empty && has_first_line_) {
      return Status::complete;
    }
    has_first_line_ = has_first_line_ || !is_empty || sender_ == Sender::client;
  }
  scanned_ = allowed.size();
  return input.size() >= limit ? Status::too_large : Status::incomplete;
}

Result<RequestHead> parse_request_head(std::string_view text) {
  HeadParser<true> parser;
  if (auto error = parser.parse(text)) {
    return *error;
  }
  return std::move(parser.request);
}

Result<ParsedResponse> parse_response_head(std::string_view text) {
  HeadParser<false> parser;
  if (auto error = parser.parse(text)) {
    return *error;
  }
  if (parser.response.head.status < 100) {
    return Error{"bad status"};
  }
  return std::move(parser.response);
}

void append_status_line(std::string& out, const ResponseHead& head) {
  std::string_view reason = head.reason;
  if (const auto status = beast::http::int_to_status(head.status);
      reason.empty() && status != beast::http::status::unknown) {
    reason = view(beast::http::obsolete_reason(status));
  }
  append_all(out, {"HTTP/1.1 ", fmt::format_int(head.status).c_str(), " ", reason, "\r\n"});
}

bool is_persistent(const Headers& headers, bool is_http_1_0) {
  return !headers.lists("Connection", "close") &&
         (!is_http_1_0 || headers.lists("Connection", "keep-alive"));
}

}  // namespace picket::http
