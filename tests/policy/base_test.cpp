// Text, percent-encoding, units, time and digests.
#include "policy/base/digest.hpp"
#include "policy/base/percent.hpp"
#include "policy/base/period.hpp"
#include "policy/base/text.hpp"
#include "policy/base/time.hpp"
#include "policy/base/units.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

using namespace std::literals;

TEST(Text, DecimalsAreDigitsAndNothingElse) {
  const auto read = [](std::string_view text) {
    const auto value = parse_decimal(text);
    return value ? std::to_string(*value) : "bad";
  };
  expect_rows(read, {
                        {"0", "0"},
                        {"007", "7"},
                        {"18446744073709551615", "18446744073709551615"},
                        {"18446744073709551616", "bad"},
                        {"", "bad"},
                        {"+1", "bad"},
                        {"-1", "bad"},
                        {" 1", "bad"},
                        {"1 ", "bad"},
                        {"0x1", "bad"},
                        {"1.0", "bad"},
                    });
}

TEST(Text, LetterCaseIsFoldedForAsciiLettersOnly) {
  EXPECT_TRUE(iequals("Fencing-TOKEN", "fencing-token"));
  EXPECT_FALSE(iequals("[@", "{`"));
  EXPECT_FALSE(iequals("É", "é"));
  EXPECT_FALSE(iequals("a", "ab"));
  EXPECT_EQ(lowercase("AZ[@É"), "az[@É");
}

TEST(Text, SplittingKeepsEmptyPiecesAndTrimmingKeepsLineBreaks) {
  EXPECT_EQ(split(",a,,b,", ','), (std::vector{""sv, "a"sv, ""sv, "b"sv, ""sv}));
  EXPECT_EQ(cut("a=b=c", '='), std::pair("a"sv, "b=c"sv));
  EXPECT_EQ(cut("a", '='), std::pair("a"sv, ""sv));
  expect_rows(trim, {{" \ta b\t ", "a b"}, {" \t", ""}, {"a\n", "a\n"}});
}

TEST(Text, Utf8IsCheckedAtEachEdgeOfItsRanges) {
  for (const std::string_view text : {"", "\x7f", "\xc2\x80", "\xe0\xa0\x80", "\xed\x9f\xbf",
                                      "\xee\x80\x80", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"}) {
    EXPECT_TRUE(is_utf8(text)) << printable(text);
  }
  for (const std::string_view text :
       {"\x80", "\xc1\xbf", "\xc2", "\xc2z", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xe2\x82",
        "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xf5\x80\x80\x80", "fine\xff"}) {
    EXPECT_FALSE(is_utf8(text)) << printable(text);
  }
}

TEST(Text, PrintableEscapesWhatCouldDriveATerminalOrForgeALine) {
  expect_rows(printable, {
                             {"naïve 日本 🙂", "naïve 日本 🙂"},
                             {"a\r\nb", R"(a\x0d\x0ab)"},
                             {"\x1b[2J", R"(\x1b[2J)"},
                             {"\0\x7f"sv, R"(\x00\x7f)"},
                             {"\xc2\x9b", R"(\xc2\x9b)"},
                             {"\xe2\x80\xa8", R"(\xe2\x80\xa8)"},
                             {"\xe2\x80\xae-\xe2\x80\xac", R"(\xe2\x80\xae-\xe2\x80\xac)"},
                             {"\xff", R"(\xff)"},
                         });
}

TEST(Text, AQuoteIsShortAndStaysUtf8WhereItCutsACharacter) {
  const std::string start(119, 'a');
  EXPECT_EQ(quote(start + "b"), '"' + start + "b\"");
  EXPECT_EQ(quote(start + "é"), '"' + start + R"(\xc3...")");
}

TEST(Text, HttpTokensHaveNoSeparators) {
  EXPECT_TRUE(is_http_token("X-a_1.!#$%&'*+^`|~"));
  for (const std::string_view text : {"", "a b", "a:", "a,b", "(a)", "a\t", "é", "a\x7f"}) {
    EXPECT_FALSE(is_http_token(text)) << printable(text);
  }
}

TEST(Percent, DecodesOnceAndLeavesWhatIsNoEscape) {
  expect_rows(percent_decode, {
                                  {"%41%2f%2F", "A//"},
                                  {"%2541", "%41"},
                                  {"a+b", "a+b"},
                                  {"%00", "\0"sv},
                                  {"100%", "100%"},
                                  {"%4", "%4"},
                                  {"%zz%%41", "%zz%A"},
                              });
}

TEST(Percent, EncodingCanBeUndoneForEveryByte) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) {
    bytes += static_cast<char>(byte);
  }
  EXPECT_EQ(percent_decode(percent_encode(bytes)), bytes);
  EXPECT_EQ(percent_encode("aZ0-._~ /é"), "aZ0-._~%20%2F%C3%A9");
  EXPECT_EQ(percent_encode("/a b", "/"), "/a%20b");
}

TEST(Percent, FormsKeepTheirOrderAndTellAnAbsentValueFromAnEmptyOne) {
  const auto fields = [](std::string_view text) {
    std::string words;
    for (const FormField& field : parse_form(text)) {
      add_word(words, field.name + (field.value ? '[' + *field.value + ']' : ""));
    }
    return words;
  };
  expect_rows(fields, {
                          {"b=1&a=2&b=3", "b[1] a[2] b[3]"},
                          {"a&b=", "a b[]"},
                          {"&&a=1&", "a[1]"},
                          {"a=x+y%2Bz", "a[x y+z]"},
                          {"a%3Db=c=d%26e", "a=b[c=d&e]"},
                          {"", ""},
                      });
}

TEST(Units, DurationsAreAWholeNumberAndAUnit) {
  const auto milliseconds = [](std::string_view text) {
    const auto span = parse_duration(text);
    return span ? std::to_string(span->count()) : "bad";
  };
  expect_rows(milliseconds, {
                                {"250ms", "250"},
                                {"0s", "0"},
                                {" 30 s ", "30000"},
                                {"5m", "300000"},
                                {"24h", "86400000"},
                                {"36500d", "3153600000000"},
                                {"36501d", "bad"},
                                {"99999999999999999999s", "bad"},
                                {"30", "bad"},
                                {"s", "bad"},
                                {"-1s", "bad"},
                                {"1.5s", "bad"},
                                {"1h30m", "bad"},
                                {"5M", "bad"},
                            });
}

TEST(Units, SizesAreBinary) {
  const auto bytes = [](std::string_view text) {
    const auto size = parse_size(text);
    return size ? std::to_string(*size) : "bad";
  };
  expect_rows(bytes, {
                         {"512B", "512"},
                         {"64KiB", "65536"},
                         {"8MiB", "8388608"},
                         {"5GiB", "5368709120"},
                         {"1TiB", "1099511627776"},
                         {"16777216TiB", "bad"},
                         {"5GB", "bad"},
                         {"512", "bad"},
                     });
}

TEST(Units, AreWrittenInTheLargestThatIsExact) {
  expect_rows<Duration>(
      format_duration,
      {{0s, "0ms"}, {1500ms, "1500ms"}, {90s, "90s"}, {48h, "2d"}, {forever, "never"}});
  expect_rows<std::uint64_t>(format_size, {{0, "0B"}, {kib + 1, "1025B"}, {1024 * mib, "1GiB"}});
}

TEST(Times, AreWrittenInUtc) {
  const Time time = std::chrono::sys_days(2028y / 2 / 29) + 3h + 4min + 5s + 6ms;
  EXPECT_EQ(format_time(time), "2028-02-29T03:04:05.006Z");
  EXPECT_EQ(format_http_date(time), "Tue, 29 Feb 2028 03:04:05 GMT");
}

TEST(Times, AreReadAsRfc3339AndRoundedUp) {
  const auto read = [](std::string_view text) {
    const auto time = parse_time(text);
    return time ? format_time(*time) : "bad";
  };
  expect_rows(read, {
                        {"2028-02-29T03:04:05Z", "2028-02-29T03:04:05.000Z"},
                        {"2028-03-01t00:04:05.5+01:30", "2028-02-29T22:34:05.500Z"},
                        {"2028-02-29 03:04:05.0061-08:00", "2028-02-29T11:04:05.007Z"},
                        {"2016-12-31T23:59:60.006000z", "2017-01-01T00:00:00.006Z"},
                        {"2027-02-29T03:04:05Z", "bad"},
                        {"2028-02-29T24:04:05Z", "bad"},
                        {"2028-02-29T03:04:05", "bad"},
                        {"2028-02-29T03:04:05.Z", "bad"},
                        {"2028-02-29T03:04:05 01:00", "bad"},
                        {"2028-02-29T03:04:05Z ", "bad"},
                        {"2028-02-29", "bad"},
                    });
}

TEST(Times, EndAtNeverAndDoNotOverflow) {
  const Time time(1h);
  EXPECT_EQ(after(time, 1h), Time(2h));
  EXPECT_EQ(after(time, forever), never);
  EXPECT_EQ(after(never, 1ms), never);
}

TEST(Digests, AreSha256HoweverTheBytesAreSplit) {
  EXPECT_EQ(sha256("abc").hex(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(sha256("abc").brief(), 0x5d3c0b5fc780e7f5);

  Hasher hasher;
  EXPECT_EQ(hasher.append("a").append("bc").finish(), sha256("abc"));
  EXPECT_EQ(hasher.finish(), sha256(""));
}

TEST(Digests, OfFieldsDependOnWhereEachEnds) {
  EXPECT_NE(Hasher().field("ab").field("c").finish(), Hasher().field("a").field("bc").finish());
}

TEST(Text, IsPlainUpToItsFirstByteThatNeedsCare) {
  for (int byte = 0; byte < 256; ++byte) {
    const bool is_plain = byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
    for (std::size_t at = 0; at < 20; ++at) {
      std::string text(20, '~');
      text[at] = static_cast<char>(byte);
      EXPECT_EQ(count_plain(text), is_plain ? text.size() : at) << byte;
    }
  }
}

TEST(BigEndian, ReadsOnlyTheBytesThatItIsGiven) {
  constexpr std::string_view bytes = "\x01\x02\x03\x04\x05\x06\x07\x08";
  EXPECT_EQ(from_big_endian(bytes.substr(0, 4)), 0x01020304);
  EXPECT_EQ(from_big_endian(bytes), 0x0102030405060708);
}

}  // namespace
}  // namespace picket::test
