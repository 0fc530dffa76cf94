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
template <class Head, bool IsRequest = std::same_as<Head, RequestHead>>
class HeadParser final : public beast::http::basic_parser<IsRequest> {
 public:
  static Result<Head> parse(std::string_view text) {
    Result<Head> head = Head{};
    HeadParser parser(text, *head);
    parser.header_limit(std::numeric_limits<std::uint32_t>::max());
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    parser.headers().start_with(text);
    ErrorCode error;
    parser.put(boost::asio::const_buffer(text.data(), text.size()), error);
    if (error || !parser.is_header_done()) {
      head = Error{error ? error.message() : "incomplete head"};
    }
    return head;
  }

 private:
  HeadParser(std::string_view text, Head& head) : text_(text), head_(head) {}

  Headers& headers() {
    if constexpr (IsRequest) {
      return head_.headers;
    } else {
      return head_.head.headers;
    }
  }

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                       ErrorCode& /*error*/) override {
    if constexpr (IsRequest) {
      head_.method.append(view(method));
      head_.target.append(view(target));
      head_.is_http_1_0 = version == 10;
    }
  }

  void on_response_impl(int status, Text reason, int version, ErrorCode& error) override {
    if constexpr (!IsRequest) {
      head_.head.status = static_cast<unsigned>(status);
      head_.head.reason.append(view(reason));
      head_.is_http_1_0 = version == 10;
      error = status < 100 ? beast::http::error::bad_status : error;
    }
  }

  void on_field_impl(beast::http::field /*field*/, Text name, Text value,
                     ErrorCode& /*error*/) override {
    headers().add_found(text_, {view(name), view(value)});
  }

  // NOLINTBEGIN(readability-named-parameter)
  void on_header_impl(ErrorCode&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, ErrorCode&) override {}
  std::size_t on_body_impl(Text, ErrorCode&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, Text, ErrorCode&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text, ErrorCode&) override { return 0; }
  void on_finish_impl(ErrorCode&) override {}
  // NOLINTEND(readability-named-parameter)

  std::string_view text_;
  Head& head_;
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
  return HeadParser<RequestHead>::parse(text);
}

Result<ParsedResponse> parse_response_head(std::string_view text) {
  return HeadParser<ParsedResponse>::parse(text);
}

void append_status_line(Bytes& out, const ResponseHead& head) {
  std::string_view reason = head.reason;
  if (reason.empty()) {
    const beast::http::status usual = beast::http::int_to_status(head.status);
    reason = usual != beast::http::status::unknown ? view(beast::http::obsolete_reason(usual)) : "";
  }
  const fmt::format_int status(head.status);
  out.append("HTTP/1.1 ", std::string_view(status.data(), status.size()), " ", reason, "\r\n");
}

bool is_persistent(const Headers& headers, bool is_http_1_0) {
  return !headers.lists("Connection", "close") &&
         (!is_http_1_0 || headers.lists("Connection", "keep-alive"));
}

}  // namespace picket::http
