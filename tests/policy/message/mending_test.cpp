#include "policy/message/mending.hpp"

#include <fmt/format.h>

#include "policy/message/chunked.hpp"
#include "policy/message/trailers.hpp"
#include "tests/support/requests.hpp"

namespace picket::test {
namespace {

using namespace std::literals;

std::string fields_in_words(const Headers& fields) {
  std::string words;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    words += fmt::format("|{}={}", fields[index].name, fields[index].value);
  }
  return words;
}

/// The status, reason and fields, and "|close" if no answer should follow.
std::string mended_for(std::string_view text, bool answers_head) {
  const auto mended = mend_head(text, answers_head);
  if (!mended) {
    return "refused";
  }
  return fmt::format("{} {}{}{}", mended->head.status, mended->head.reason,
                     fields_in_words(mended->head.headers),
                     mended->has_mended_framing ? "|close" : "");
}

std::string mended_head(std::string_view text) { return mended_for(text, false); }

std::string mended_status(std::string_view line) {
  return mended_head(fmt::format("{}\r\n\r\n", line));
}

std::string mended_lines(std::string_view lines) {
  const std::string words = mended_status(fmt::format("HTTP/1.1 200 OK\r\n{}", lines));
  return words.starts_with("200 OK|") ? words.substr(7) : words;
}

/// The data, the trailers and what is left over, read in pieces of this size.
std::string served_chunks_in(std::string_view wire, std::size_t piece_size) {
  ChunkDecoder decoder(Sender::server);
  std::string data;
  while (!wire.empty() && !decoder.is_done() && !decoder.is_malformed()) {
    std::string_view piece = wire.substr(0, piece_size);
    wire.remove_prefix(piece.size());
    data += decoder.next(piece);
    wire = {wire.data() - piece.size(), wire.size() + piece.size()};
  }
  if (!decoder.is_done()) {
    return decoder.is_malformed() ? "malformed" : "unfinished";
  }
  return fmt::format("{}{}{}{}", data, fields_in_words(read_trailers(decoder.trailer_lines(), "")),
                     decoder.is_mended() ? " mended" : "", wire);
}

std::string served_chunks(std::string_view wire) {
  EXPECT_EQ(served_chunks_in(wire, 1), served_chunks_in(wire, wire.size()));
  return served_chunks_in(wire, 1);
}

TEST(Mending, ReadsAStatusThatIsCertain) {
  expect_rows(mended_status, {
                                 {"HTTP/1.1 401.2 Unauthorized", "401 Unauthorized"},
                                 {"HTTP/1.1 200", "200 "},
                                 {"http/1.1  201\tMade\x01it ", "201 Made it"},
                                 {"HTTP/1.1 201Made", "201 Made"},
                                 {"HTTP/2 201", "201 "},
                                 {"HTTP/1.1 20 OK", "refused"},
                                 {"HTTP/1.1 2010 OK", "refused"},
                                 {"HTTP/1.1 099 Low", "refused"},
                                 {"HTTP/1.1 OK", "refused"},
                                 {"ICY 200 OK", "refused"},
                                 {"", "refused"},
                             });
}

TEST(Mending, ReadsAnyLineEndsAndThenGivesUpTheConnection) {
  expect_rows(mended_head,
              {
                  {"HTTP/1.0 201 Made\nContent-Length: 2\n\n", "201 Made|Content-Length=2|close"},
                  {"HTTP/1.1 200 OK\r\r\nA: 1\r\r\n\r\r\n", "200 OK|A=1|close"},
                  {"\r\nHTTP/1.1 200 OK\r\n\r\n", "200 OK|close"},
              });
}

TEST(Mending, MakesFieldsWellFormedAndKeepsTheConnection) {
  expect_rows(mended_lines, {
                                {"A: a\x01z\x7f\r\nContent-Length: 2", "A=a z|Content-Length=2"},
                                {"A: a\0z"sv, "A=a z"},
                                {"A: 1\rSet-Cookie: 2", "A=1 Set-Cookie: 2"},
                                {"A : 1\r\nB:\r\n\t2\r\n 3", "A=1|B=2 3"},
                                {"X Note: a\r\n more\r\n: b\r\n\xe9: c\r\nB: 2", "B=2"},
                                {" A: 1\r\nB: 2", "B=2"},
                            });
}

TEST(Mending, LeavesOneFramingAndGivesUpTheConnection) {
  constexpr std::string_view chunked = "Transfer-Encoding=chunked|close";
  constexpr std::string_view two = "Content-Length=2|close";
  expect_rows(mended_lines,
              {
                  {"Transfer-Encoding: chunked\r\nTransfer-Encoding: Chunked", chunked},
                  {"Transfer-Encoding: identity, chunked", chunked},
                  {"Content-Length: 9\r\nTransfer-Encoding: chunked", chunked},
                  {"Transfer-Encoding: gzip, chunked",
                   "Content-Encoding=gzip|Transfer-Encoding=chunked|close"},
                  {"Transfer-Encoding: identity\r\nContent-Length: 2", two},
                  {"Transfer-Encoding:", "close"},
                  {"Content-Length : 2", two},
                  {"Content-Length: +2, 02\r\nContent-Length: 2 bytes", two},
              });
  EXPECT_EQ(mended_status("HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked"),
            "200 OK|Transfer-Encoding=chunked|close");
}

TEST(Mending, RefusesAnEndThatIsInDoubt) {
  for (const std::string_view lines :
       {"Content-Length: 2\r\nContent-Length: 3", "Content-Length: 1 024", "Content-Length: -1",
        "Content-Length:", "Content-Length: 2x", "Content-Length: 9223372036854775808",
        "Transfer-Encoding: rot13", "Transfer-Encoding: chunked, gzip",
        "Transfer-Encoding: gzip\r\nContent-Length: 2", "A: 1\rContent-Length: 2",
        " Content-Length: 2", "Content-Length: 2\r\nthe body", "A: 1\n\rB: 2"}) {
    EXPECT_EQ(mended_lines(lines), "refused") << printable(lines);
  }
}

TEST(Mending, NeedsNoLengthWhereNoBodyFollows) {
  EXPECT_EQ(mended_status("HTTP/1.1 204 None\r\nContent-Length: -1"), "204 None|close");
  EXPECT_EQ(mended_for("HTTP/1.1 200 OK\r\nContent-Length: 1, 2\r\n\r\n", true), "200 OK|close");
}

TEST(Mending, OverlooksSloppyChunkLinesButNotAWrongSize) {
  expect_rows(served_chunks, {
                                 {"2;a=b\r\nok\r\n0\r\n\r\n+next", "ok+next"},
                                 {"2\nok\n0\n\n+next", "ok mended+next"},
                                 {"2\r\r\nok\r\r\n0\r\r\n\r\r\n", "ok mended"},
                                 {"  2 bytes\r\nok\r\n0;\x01\r\n\r\n", "ok mended"},
                                 {"0x2\r\nok\r\n0\r\n\r\n", "malformed"},
                                 {"2\r\nokay\r\n0\r\n\r\n", "malformed"},
                                 {"2\rok\r\n0\r\n\r\n", "malformed"},
                                 {"2\r\nok\r\n\r\n", "malformed"},
                                 {"2\r\nok\r\n0\r\n", "unfinished"},
                             });
}

TEST(Trailers, AreKeptMendedAndBounded) {
  expect_rows(served_chunks,
              {
                  {"0\r\nX-Status: failed\r\nB: 1\r\nB: 2\r\n\r\n", "|X-Status=failed|B=1|B=2"},
                  {"0\nA: a\x01z\n more\nno name\nB: 2\r\r\n\n", "|A=a z more|B=2 mended"},
                  {"0\r\nA: " + std::string(ChunkDecoder::max_trailer_bytes, 'a'), "malformed"},
              });
}

TEST(Trailers, HoldNothingThatChangesHowTheAnswerIsRead) {
  const Headers kept = read_trailers(
      "Content-Length: 1\ntransfer-encoding: chunked\nSet-Cookie: a=1\nLocation: /\nTrailer: A\n"
      "Picket-Error: x\nIdempotent-Replayed: true\nX-Hop: 1\nETag: e\ngrpc-status: 0\n",
      "keep-alive, x-hop");
  EXPECT_EQ(fields_in_words(kept), "|ETag=e|grpc-status=0");
}

}  // namespace

}  // namespace picket::test
