#include "policy/routing/location.hpp"

#include "proxy/config/url.hpp"
#include "tests/support/results.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

auto locations_from(std::string_view upstream, std::string_view client_host = "front.test:8080",
                    HostRule host = HostRule::upstream) {
  const Route route{.upstream = must(config::parse_server_url(upstream)), .host = host};
  return [route, client_host](std::string_view location) {
    return to_front(location, route, {.scheme = "http", .authority = client_host})
        .value_or("unchanged");
  };
}

TEST(Locations, OnTheUpstreamLeadBackThroughPicket) {
  expect_rows(locations_from("http://api.test:9000"),
              {
                  {"http://api.test:9000/a%2Fb?c#d", "http://front.test:8080/a%2Fb?c#d"},
                  {"HTTP://API.test:9000", "http://front.test:8080/"},
                  {"//api.test:9000?a", "http://front.test:8080/?a"},
              });
  EXPECT_EQ(locations_from("https://api.test")("https://api.test:443/a"),
            "http://front.test:8080/a");
  EXPECT_EQ(locations_from("http://[::1]:80")("http://[::1]/a"), "http://front.test:8080/a");
}

TEST(Locations, ElsewhereAreLeftAlone) {
  for (const std::string_view location :
       {"", "items/7", "http://api.test/a", "http://api.test:90001/a",
        "http://api.test.other:9000/", "http://api.test:9000@other.test/", "ftp://api.test:9000/",
        "login?to=http://api.test:9000/", "http://front.test:9000/a"}) {
    EXPECT_EQ(locations_from("http://api.test:9000")(location), "unchanged") << location;
  }
}

TEST(Locations, LoseTheBasePathOnlyIfTheyAreInsideIt) {
  expect_rows(locations_from("http://api.test/v1/"),
              {
                  {"/v1/a", "/a"},
                  {"/v1", "/"},
                  {"/v1?a", "/?a"},
                  {"http://api.test/v1/a", "http://front.test:8080/a"},
                  {"http://front.test:8080/v1/a", "http://front.test:8080/a"},
                  {"https://front.test:8080/v1/a", "https://front.test:8080/a"},
                  {"/v10/a", "unchanged"},
                  {"http://api.test/v2/a", "unchanged"},
              });
}

TEST(Locations, NeverTurnAPathIntoAHost) {
  EXPECT_EQ(locations_from("http://api.test/v1")("/v1//other.test"), "/.//other.test");
  expect_rows(locations_from("http://api.test", ""),
              {{"http://api.test/a", "/a"}, {"http://api.test//other.test", "/.//other.test"}});
}

TEST(Locations, ThatJoinAPreservedHostToTheUpstreamsPortAreTheUpstreams) {
  const auto rewritten = locations_from("http://api.test:9000", "front.test", HostRule::preserve);
  EXPECT_EQ(rewritten("http://front.test:9000/a"), "http://front.test/a");
}

}  // namespace
}  // namespace picket::test
