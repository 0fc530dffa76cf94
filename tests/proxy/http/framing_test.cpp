// Where a head ends, how its body is framed, and where that ends.
#include "proxy/http/framing.hpp"

#include <fmt/format.h>

#include "policy/base/text.hpp"
#include "policy/message/chunked.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

using namespace std::literals;
using http::Framing;
using http::HeadScanner;

/// The data, and after a bar what is left for the next message; or what went wrong.
std::string decode_in_pieces(std::string_view wire, std::size_t piece_size) {
  ChunkDecoder decoder;
  std::string data;
  while (!wire.empty() && !decoder.is_done() && !decoder.is_malformed()) {
    std::string_view piece = wire.substr(0, piece_size);
    const std::size_t offered = piece.size();
    data += decoder.next(piece);
    if (piece.size() == offered) {
      return "stuck";
    }
    wire.remove_prefix(offered - piece.size());
  }
  if (decoder.is_malformed()) {
    return "malformed";
  }
  return decoder.is_done() ? fmt::format("{}|{}", data, wire) : "unfinished";
}

/// Also checks that the way in which the bytes are split makes no difference.
std::string decoded(std::string_view wire) {
  std::string whole = decode_in_pieces(wire, wire.size());
  for (std::size_t piece_size = 1; piece_size <= 16; ++piece_size) {
    EXPECT_EQ(decode_in_pieces(wire, piece_size), whole) << "in pieces of " << piece_size;
  }
  return whole;
}

/// Scans input that grows byte by byte, against a limit of 16.
std::string scanned(std::string_view input) {
  HeadScanner scanner;
  for (std::size_t size = 0; size <= input.size(); ++size) {
    switch (scanner.scan(input.substr(0, size), 16)) {
      case HeadScanner::Status::complete:
        return std::to_string(scanner.size());
      case HeadScanner::Status::too_large:
        return "too large";
      case HeadScanner::Status::bare_line_feed:
        return "bare LF";
      case HeadScanner::Status::incomplete:
        break;
    }
  }
  return "incomplete";
}

std::string words_for(const Result<Framing>& framing) {
  if (!framing) {
    return "bad";
  }
  if (framing->kind == Framing::Kind::length) {
    return std::to_string(framing->length);
  }
  if (framing->kind == Framing::Kind::none) {
    return "none";
  }
  return framing->kind == Framing::Kind::chunked ? "chunked" : "until close";
}

std::string framing_of_request(std::string_view lines) {
  const auto head = http::parse_request_head(fmt::format("{}\r\n\r\n", lines));
  return head ? words_for(http::request_framing(*head)) : "bad";
}

std::string framing_of_post(std::string_view headers) {
  return framing_of_request(fmt::format("POST / HTTP/1.1\r\n{}", headers));
}

auto framing_of_answer(bool answers_head) {
  return [answers_head](std::string_view lines) {
    const auto response = http::read_response_head(fmt::format("{}\r\n\r\n", lines), answers_head);
    return response ? words_for(response->framing) : "bad";
  };
}

TEST(Chunks, GiveTheirDataAndLeaveTheNextMessageAlone) {
  expect_rows(decoded, {
                           {"0\r\n\r\n", "|"},
                           {"2\r\nab\r\n1\r\nc\r\n0\r\n\r\nGET /", "abc|GET /"},
                           {"00A\r\n0123456789\r\n000\r\n\r\n", "0123456789|"},
                           {"5\r\n0\r\n\r\n\r\n0\r\n\r\n", "0\r\n\r\n|"},
                           {"1 ;a=\"b;c\"\r\nx\r\n0;d\r\n\r\n", "x|"},
                           {"1\r\nx\r\n0\r\nFencing-Token: 99\r\nB: 2\r\n\r\n\r\n", "x|\r\n"},
                       });
}

TEST(Chunks, AreNotDoneBeforeTheirVeryLastByte) {
  const std::string_view wire = "1;a\r\nx\r\n0\r\nA: 1\r\n\r\n";
  for (std::size_t size = 0; size < wire.size(); ++size) {
    EXPECT_EQ(decoded(wire.substr(0, size)), "unfinished") << size;
  }
}

TEST(Chunks, ThatTwoReadersCouldDisagreeOnAreMalformed) {
  for (const std::string_view wire :
       {"\r\n", " 1\r\n", "+1\r\n", "-1\r\n", "0x1\r\n", "1 1\r\n", "g\r\n", ";a\r\n", "1\nx",
        "1\rx", "1;a\nx", "1\r\nxy\r\n", "1\r\nx\n", "1\r\nx\r0", "0\r\n\n", "0\r\nA: 1\n\r\n",
        "0\r\n\rx", "8000000000000000\r\n", "10000000000000001\r\nx\r\n0\r\n\r\n"}) {
    EXPECT_EQ(decoded(wire), "malformed") << printable(wire);
  }
  EXPECT_EQ(decoded("7fffffffffffffff\r\nx"), "unfinished");
}

TEST(Chunks, BoundTheirLinesAndTrailersButNotTheirNumber) {
  const std::string line(ChunkDecoder::max_line_bytes, '0');
  std::string trailers;
  while (trailers.size() <= ChunkDecoder::max_trailer_bytes) {
    trailers += "A: 1\r\n";
  }
  std::string chunks;
  for (std::size_t count = 0; count < line.size(); ++count) {
    chunks += "1\r\n0\r\n";
  }
  expect_rows(decoded, {
                           {line + "1\r\n", "malformed"},
                           {"1;" + line, "malformed"},
                           {"0\r\n" + trailers, "malformed"},
                           {"0\r\nA: " + line + "\r\n\r\n", "|"},
                           {chunks + "0\r\n\r\n", line + '|'},
                       });
}

TEST(Heads, EndAtTheFirstEmptyLineWithinTheLimit) {
  expect_rows(scanned, {
                           {"a\r\nb\r\n\r\nbody\n", "8"},
                           {"a\r\nb\r\n\r", "incomplete"},
                           {"123456789012\r\n\r\n", "16"},
                           {"1234567890123\r\n\r\n", "too large"},
                           {"a\nb\r\n\r\n", "bare LF"},
                           {"a\r\n\n", "bare LF"},
                       });
}

TEST(Heads, OfAServerEndAtAnEmptyLineOfAnyKindAfterTheFirst) {
  for (const std::string_view head :
       {"a\nb\n\n", "a\r\n\n", "a\n\r\n", "a\r\r\n\r\r\n", "\r\n\na\n\n"}) {
    HeadScanner scanner(Sender::server);
    EXPECT_EQ(scanner.scan(fmt::format("{}\nbody", head), 64), HeadScanner::Status::complete);
    EXPECT_EQ(scanner.size(), head.size()) << printable(head);
  }
}

TEST(Heads, ThatAreNotHttp1AreRefused) {
  for (const std::string_view lines :
       {"GET /"sv, "GET / HTTP/2.0"sv, "GET /a b HTTP/1.1"sv, "GET / HTTP/1.1\r\nA : 1"sv,
        "GET / HTTP/1.1\r\n: 1"sv, "GET / HTTP/1.1\r\nA"sv, "GET / HTTP/1.1\r\nA: 1\rB: 2"sv,
        "GET / HTTP/1.1\r\nA: \0"sv}) {
    EXPECT_EQ(framing_of_request(lines), "bad") << printable(lines);
  }
}

TEST(RequestBodies, HaveOneFramingOrAreRefused) {
  expect_rows(framing_of_post,
              {
                  {"Host: a", "none"},
                  {"content-length: 0", "0"},
                  {"Content-Length: 5368709120", "5368709120"},
                  {"Transfer-Encoding: Chunked", "chunked"},
                  {"Content-Length:", "bad"},
                  {"Content-Length: +5", "bad"},
                  {"Content-Length: 5, 6", "bad"},
                  {"Content-Length: 5\r\nContent-Length: 6", "bad"},
                  {"Content-Length: 9223372036854775808", "bad"},
                  {"Content-Length: 5\r\nTransfer-Encoding: chunked", "bad"},
                  {"Transfer-Encoding: chunked\r\nContent-Length: 5", "bad"},
                  {"Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked", "bad"},
                  {"Transfer-Encoding: gzip, chunked", "bad"},
                  {"Transfer-Encoding: identity", "bad"},
                  {"Transfer-Encoding:", "bad"},
              });
  EXPECT_EQ(framing_of_request("POST / HTTP/1.0\r\nTransfer-Encoding: chunked"), "bad");
}

TEST(AnswerBodies, DependOnTheStatusAndTheMethodBeforeAnyHeader) {
  expect_rows(framing_of_answer(false),
              {
                  {"HTTP/1.1 200 OK\r\nContent-Length: 5", "5"},
                  {"HTTP/1.1 200\r\nTransfer-Encoding: chunked", "chunked"},
                  {"HTTP/1.0 200 OK", "until close"},
                  {"HTTP/1.1 103 Early Hints", "none"},
                  {"HTTP/1.1 204 No Content\r\nContent-Length: 5", "none"},
                  {"HTTP/1.1 304 Not Modified\r\nTransfer-Encoding: chunked", "none"},
                  {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\nTransfer-Encoding: chunked", "chunked"},
                  {"HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked", "chunked"},
                  {"HTTP/1.1 200 OK\r\nContent-Length: 5, 6", "bad"},
                  {"HTTP/1.1 099 Low", "bad"},
                  {"HTTP/1.1 20 OK", "bad"},
              });
  EXPECT_EQ(framing_of_answer(true)("HTTP/1.1 200 OK\r\nContent-Length: 5"), "none");
}

// Headers take the parser's word for this.
TEST(Heads, HaveNoControlCharacterInAValueEvenOnAFoldedLine) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string value{'a', static_cast<char>(byte), 'b'};
    for (const std::string_view before : {"", "folded\r\n "}) {
      const std::string fields = fmt::format("\r\nName: {}{}\r\n\r\n", before, value);
      EXPECT_EQ(static_cast<bool>(http::parse_request_head("GET / HTTP/1.1" + fields)),
                is_header_value(value))
          << byte;
      EXPECT_EQ(static_cast<bool>(http::parse_response_head("HTTP/1.1 200 OK" + fields)),
                is_header_value(value))
          << byte;
    }
  }
}

}  // namespace
}  // namespace picket::test
