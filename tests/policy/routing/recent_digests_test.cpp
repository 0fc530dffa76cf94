#include "policy/routing/recent_digests.hpp"

#include "tests/support/requests.hpp"

namespace picket::test {
namespace {

TEST(RecentDigests, KnowASourceOnlyByAllOfItsBytes) {
  RecentDigests recent;
  EXPECT_EQ(recent.find({"key", "head", "body"}), std::nullopt);
  recent.keep({"key", "head", "body"}, sha256("print"));
  recent.keep({"key"}, sha256("hash"));
  EXPECT_EQ(recent.find({"key", "head", "body"}), sha256("print"));
  EXPECT_EQ(recent.find({"key"}), sha256("hash"));
  for (const RecentDigests::Source other : {RecentDigests::Source{"key", "hea", "dbody"},
                                            {"key", "Head", "body"},
                                            {"key", "head", "bodY"},
                                            {"key", "head", "bod"},
                                            {"key", "head", "body "}}) {
    EXPECT_EQ(recent.find(other), std::nullopt) << other.head << '|' << other.body;
  }
}

TEST(RecentDigests, TellKeysApartThatHaveOnePlace) {
  RecentDigests recent;
  for (int number = 10'000; number < 20'000; ++number) {
    const std::string key = std::to_string(number);
    ASSERT_EQ(recent.find({key}), std::nullopt);
    recent.keep({key}, {});
  }
}

TEST(RecentDigests, KeepNoLargeWriteAndForgetOldOnes) {
  const std::string body(3 * kib, 'x');
  RecentDigests recent;
  recent.keep({"large", body, body}, {});
  EXPECT_EQ(recent.find({"large", body, body}), std::nullopt);
  for (int number = 0; number < 2000; ++number) {
    const std::string key = std::to_string(number);
    recent.keep({key, "head", body}, sha256(key));
    ASSERT_EQ(recent.find({key, "head", body}), sha256(key));
  }
  EXPECT_EQ(recent.find({"0", "head", body}), std::nullopt);
}

TEST(RecentDigests, ChangeNoIdentityWhateverCameBeforeUnderTheKey) {
  const std::string long_target = "/orders/7?a=" + std::string(600, 'b');
  const std::string_view keyed = "Idempotency-Key: k\nContent-Type: application/json\nX-Mode: a";
  const std::string coded = std::string(keyed) + "\nContent-Encoding: gzip";
  const std::string parted =
      "Idempotency-Key: k\nX-Mode: a\nContent-Type: multipart/x+json; boundary=";
  const std::string parted_a = parted + 'a';
  const std::string parted_b = parted + 'b';
  const std::vector<Sample> samples{
      {.headers = keyed, .body = R"({"a":1,"b":2})"},
      {.headers = keyed, .body = R"({"a":1,"b":3})"},
      {.headers = keyed, .body = R"({"a":"\ud83d"})"},
      {.headers = keyed, .body = R"({"a":1,)"},
      {.headers = coded, .body = R"({"a":1,"b":2})"},
      {.headers = parted_a, .body = "--a--"},
      {.headers = parted_b, .body = "--a--"},
      {"PUT", "/orders/7", keyed, R"({"a":1,"b":2})"},
      {"POST", long_target, keyed, R"({"a":1,"b":2})"},
  };
  const std::vector<Routes> settings{
      orders_route(), orders_route({.scope = template_of("{header:X-Mode}")}),
      orders_route({.fingerprint_headers = {"X-Mode"}}),
      orders_route({.ignore_fields = {must(JsonPointer::parse("/b"))}})};
  for (const Sample& earlier : samples) {
    for (const Sample& later : samples) {
      for (const Routes& routes : settings) {
        RecentDigests recent;
        const Reading before(head_of(earlier), body_of(earlier), settings.front(), {}, &recent);
        const Reading with(head_of(later), body_of(later), routes, {}, &recent);
        const Intent without = must(intent_of(reading_of(later, routes)));
        EXPECT_EQ(with.intent.key_hash, without.key_hash);
        EXPECT_EQ(with.intent.identity, without.identity) << earlier.body << later.body;
        EXPECT_EQ(with.intent.first_identity, without.first_identity) << earlier.body << later.body;
      }
    }
  }
}

}  // namespace
}  // namespace picket::test
