// Heads, framing and chunked bodies. The input is an HTTP/1 message.
#include <charconv>

#include "policy/message/chunked.hpp"
#include "policy/message/mending.hpp"
#include "policy/message/trailers.hpp"
#include "policy/routing/references.hpp"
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
    require(is_header_value(headers[index].value), "a header's value has no control character");
  }
  require(is_header_value(start_line.substr(0, start_line.size() - 2)), "a start line is one line");
  Bytes fields;
  headers.append_to(fields);
  return start_line.append(fields.view()).append("\r\n");
}

std::string written(const RequestHead& head) {
  return written(head.method + ' ' + head.target + " HTTP/1.1\r\n", head.headers);
}

std::string written(const ResponseHead& head) {
  Bytes line;
  http::append_status_line(line, head);
  return written(std::string(line.view()), head.headers);
}

void check_framing(const Framing& framing, const Headers& headers, bool is_http_1_0) {
  const bool is_chunked = framing.kind == Framing::Kind::chunked;
  require(headers.values("Transfer-Encoding").size() == (is_chunked ? 1 : 0) &&
              headers.has("Content-Length") == (framing.kind == Framing::Kind::length) &&
              !(is_chunked && is_http_1_0),
          "an accepted head declares its framing in one way at most");
  for (const std::string_view length : headers.list("Content-Length")) {
    require(std::stoull(std::string(length)) == framing.length, "all declared lengths agree");
  }
  Bytes own;
  own.append("PUT / HTTP/1.1\r\n");
  framing.append_header(own);
  own.append("\r\n");
  const auto head = http::parse_request_head(own.view());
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
}

/// The size of an answer's head, or 0 if there is none.
std::size_t check_answer(std::string_view input) {
  http::HeadScanner whole(Sender::server);
  const Status status = whole.scan(input, http::max_response_head);
  http::HeadScanner growing(Sender::server);
  for (std::size_t size = 0; size <= input.size(); ++size) {
    if (growing.scan(input.substr(0, size), http::max_response_head) != Status::incomplete) {
      break;
    }
  }
  require(growing.size() == whole.size(), "an answer's head is found however it is cut");
  if (status != Status::complete) {
    return 0;
  }
  const std::string_view text = input.substr(0, whole.size());
  if (auto read = http::read_response_head(text, false)) {
    if (!is_bodiless(read->head.status)) {
      check_framing(read->framing, read->head.headers, false);
    }
    remove_hop_by_hop(read->head.headers);
    const auto again = http::parse_response_head(written(read->head));
    require(again && written(again->head) == written(read->head),
            "a relayed head reads back without mending");
  }
  const auto strict = http::parse_response_head(text);
  if (const auto mended = mend_head(text, false); mended && strict) {
    const auto before = http::response_framing(*strict, false);
    const auto after = http::response_framing({mended->head}, false);
    require(mended->head.status == strict->head.status && after &&
                (!before || (before->kind == after->kind && before->length == after->length)),
            "mending keeps a status and an end that needed none");
  }
  return text.size();
}

/// Each line is tried as the value of each header that has a grammar of its own.
void check_references(std::string_view input) {
  const Route route{.upstream = {.host = "up", .port = 80, .authority = "up", .base_path = "/a"}};
  const Headers fields = mend_fields(input);
  for (std::size_t index = 0; index < fields.size(); ++index) {
    for (const std::string_view name : {"Location", "Link", "Refresh", "Set-Cookie", "Other"}) {
      Headers one = one_header(name, fields[index].value);
      lead_to_front(one, route, {"http", "front", "/prefix"});
      require(one.size() == 1 && is_header_value(one[0].value), "a rewritten field is well-formed");
    }
  }
}

struct Unchunked {
  std::string data;
  std::size_t consumed = 0;
  bool is_done = false;
  bool is_malformed = false;
  bool is_mended = false;
  std::string trailer_lines;

  bool operator==(const Unchunked&) const = default;
};

Unchunked unchunk(const Pieces& pieces, Sender sender = Sender::client) {
  ChunkDecoder decoder(sender);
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
  result.is_mended = decoder.is_mended();
  result.trailer_lines = decoder.trailer_lines();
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

void check_mended_chunks(std::string_view body) {
  const Unchunked mended = unchunk({body}, Sender::server);
  require(unchunk(pieces_of(body), Sender::server) == mended,
          "an answer's chunks decode alike however they are cut");
  const Unchunked strict = unchunk({body});
  require(
      strict.is_done == (mended.is_done && !mended.is_mended) &&
          (!strict.is_done || (strict.data == mended.data && strict.consumed == mended.consumed)),
      "just those chunks are mended that break the grammar");
  const ResponseHead trailers{.headers = read_trailers(mended.trailer_lines, "")};
  require(static_cast<bool>(http::parse_response_head(written(trailers))),
          "trailers are well-formed");
}

}  // namespace

void check_wire(std::string_view input) {
  check_scanning(input, 40);
  const std::size_t head_size = check_scanning(input, http::max_request_head);
  check_head(input.substr(0, head_size));
  check_chunks(input.substr(head_size));
  check_mended_chunks(input.substr(check_answer(input)));
  check_references(input);
}

}  // namespace picket::fuzz
