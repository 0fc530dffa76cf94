// Heads, framing and chunked bodies. The input is an HTTP/1 message.
#include <charconv>

#include "policy/message/chunked.hpp"
#include "proxy/http/framing.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/fuzz/targets/tools.hpp"

namespace picket::fuzz {
namespace {

using http::Framing;
using Status = http::HeadScanner::Status;

/// The size of the head, or 0 if there is none.
std::size_t check_scanning(std::string_view input, std::size_t limit) {
  http::HeadScanner whole;
  const Status status = whole.scan(input, limit);
  http::HeadScanner growing;
  Status latest = Status::incomplete;
  std::size_t arrived = 0;
  for (const std::string_view piece : pieces_of(input)) {
    arrived += piece.size();
    latest = latest == Status::incomplete ? growing.scan(input.substr(0, arrived), limit) : latest;
  }
  require(latest == status && growing.size() == whole.size(), "a head is found however it is cut");

  const std::size_t end = input.substr(0, limit).find("\r\n\r\n");
  const bool has_head = end != std::string_view::npos &&
                        replaced(input.substr(0, end), "\r\n", "").find('\n') == std::string::npos;
  require(has_head == (status == Status::complete), "a head has CRLFs only, and fits its limit");
  require(!has_head || whole.size() == end + 4, "a head ends at the first empty line");
  return has_head ? whole.size() : 0;
}

std::string written(std::string start_line, const Headers& headers) {
  for (std::size_t index = 0; index < headers.size(); ++index) {
    require(is_http_token(headers[index].name), "a header's name is a token");
  }
  require(is_header_value(start_line.substr(0, start_line.size() - 2)), "a start line is one line");
  headers.append_to(start_line);
  return start_line + "\r\n";
}

std::string written(const RequestHead& head) {
  return written(head.method + ' ' + head.target + " HTTP/1.1\r\n", head.headers);
}

std::string written(const ResponseHead& head) {
  std::string line;
  http::append_status_line(line, head);
  return written(line, head.headers);
}

void check_framing(const Framing& framing, const Headers& headers, bool is_http_1_0) {
  const bool is_chunked = framing.kind == Framing::Kind::chunked;
  require(headers.count("Transfer-Encoding") == (is_chunked ? 1 : 0) &&
              headers.has("Content-Length") == (framing.kind == Framing::Kind::length) &&
              !(is_chunked && is_http_1_0),
          "an accepted head declares its framing in one way at most");
  for (const std::string_view length : headers.list("Content-Length")) {
    require(std::stoull(std::string(length)) == framing.length, "all declared lengths agree");
  }
  std::string own = "PUT / HTTP/1.1\r\n";
  framing.append_header(own);
  const auto head = http::parse_request_head(own + "\r\n");
  require(head && http::request_framing(*head)->length == framing.length,
          "the framing that picket writes reads back");
}

void check_head(std::string_view text) {
  if (const auto head = http::parse_request_head(text)) {
    const auto again = http::parse_request_head(written(*head));
    require(again && written(*again) == written(*head), "a forwarded request head reads back");
    if (const auto framing = http::request_framing(*head)) {
      check_framing(*framing, head->headers, head->is_http_1_0);
    }
  }
  if (const auto parsed = http::parse_response_head(text)) {
    const auto again = http::parse_response_head(written(parsed->head));
    require(again && written(again->head) == written(parsed->head), "a relayed head reads back");
    if (const auto framing = http::response_framing(*parsed, false);
        framing && !http::is_bodiless(parsed->head.status)) {
      check_framing(*framing, parsed->head.headers, parsed->is_http_1_0);
    }
  }
}

struct Unchunked {
  std::string data;
  std::size_t consumed = 0;
  bool is_done = false;
  bool is_malformed = false;

  bool operator==(const Unchunked&) const = default;
};

Unchunked unchunk(const Pieces& pieces) {
  ChunkDecoder decoder;
  Unchunked result;
  for (std::string_view piece : pieces) {
    result.consumed += piece.size();
    while (!piece.empty() && !decoder.is_done() && !decoder.is_malformed()) {
      result.data += decoder.next(piece);
    }
    result.consumed -= piece.size();
  }
  result.is_done = decoder.is_done();
  result.is_malformed = decoder.is_malformed();
  return result;
}

std::optional<std::string_view> take_crlf_line(std::string_view& text) {
  const std::size_t end = text.find("\r\n");
  const std::string_view line = text.substr(0, end);
  if (end == std::string_view::npos || !is_header_value(line)) {
    return std::nullopt;
  }
  text.remove_prefix(end + 2);
  return line;
}

/// Reads a whole, valid body line by line.
std::optional<Unchunked> unchunk_by_model(std::string_view body) {
  std::string_view rest = body;
  std::string data;
  for (std::size_t size = 1; size > 0;) {
    const std::string_view line = take_crlf_line(rest).value_or("");
    const auto [end, error] = std::from_chars(line.begin(), line.end(), size, 16);
    const std::string_view extension = trim({end, line.end()});
    if (error != std::errc() || !(extension.empty() || extension.starts_with(';')) ||
        size > rest.size() || (size > 0 && !rest.substr(size).starts_with("\r\n"))) {
      return std::nullopt;
    }
    data += rest.substr(0, size);
    rest.remove_prefix(size > 0 ? size + 2 : 0);
  }
  while (const auto trailer = take_crlf_line(rest)) {
    if (trailer->empty()) {
      return Unchunked{data, body.size() - rest.size(), true};
    }
  }
  return std::nullopt;
}

void check_chunks(std::string_view body) {
  const Unchunked whole = unchunk({body});
  require(unchunk(pieces_of(body)) == whole, "chunks decode alike however they are cut");
  const auto model = unchunk_by_model(body);
  require(whole.is_done ? model == whole : !model || model->consumed > ChunkDecoder::max_line_bytes,
          "the chunk decoder agrees with a reader of lines");
  const std::string coded = in_chunks(body, ";a=b");
  require(unchunk({coded, "next"}) == Unchunked{std::string(body), coded.size(), true},
          "any data survives chunking, and the next message is left alone");
}

}  // namespace

void check_wire(std::string_view input) {
  check_scanning(input, 40);
  const std::size_t head_size = check_scanning(input, http::max_request_head);
  check_head(input.substr(0, head_size));
  check_chunks(input.substr(head_size));
}

}  // namespace picket::fuzz
