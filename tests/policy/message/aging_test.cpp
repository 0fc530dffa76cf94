#include "policy/message/aging.hpp"

#include "tests/support/requests.hpp"

namespace picket::test {
namespace {

using namespace std::literals;

auto aged_by(Duration elapsed) {
  return [elapsed](std::string_view lines) {
    Headers headers = headers_of(lines);
    age_headers(headers, elapsed);
    std::string words;
    for (std::size_t index = 0; index < headers.size(); ++index) {
      add_word(words, std::string(headers[index].name).append("=").append(headers[index].value));
    }
    return words;
  };
}

TEST(Aging, AddsToTheAgeThatTheAnswerHad) {
  expect_rows(aged_by(7900ms), {
                                   {"", "Age=7"},
                                   {"age: 10, 20\nAge: 30", "Age=17"},
                                   {"Age: soon", "Age=7"},
                                   {"Age: 18446744073709551615", "Age=2147483648"},
                               });
  EXPECT_EQ(aged_by(-5s)(""), "Age=0");
}

TEST(Aging, CountsADelayDown) {
  expect_rows(aged_by(7s), {
                               {"Retry-After: 10", "Age=7 Retry-After=3"},
                               {"Retry-After: 5", "Age=7 Retry-After=0"},
                               {"Retry-After: Fri", "Retry-After=Fri Age=7"},
                           });
}

TEST(Aging, DropsWhatNoLongerDescribesThePresent) {
  const std::string_view lines =
      "Date: d\nX-RateLimit-Remaining: 0\nx-rate-limit-reset: 5\nETag: e";
  EXPECT_EQ(aged_by(59s)(lines),
            "Date=d X-RateLimit-Remaining=0 x-rate-limit-reset=5 ETag=e Age=59");
  EXPECT_EQ(aged_by(60s)(lines), "ETag=e Age=60");
}

}  // namespace

}  // namespace picket::test
