#include "policy/routing/references.hpp"

#include <fmt/format.h>

#include "proxy/config/url.hpp"
#include "tests/support/requests.hpp"

namespace picket::test {
namespace {

auto fields_from(std::string_view upstream, std::string_view prefix = "",
                 std::string_view client_host = "front:81") {
  const Route route{.upstream = must(config::parse_server_url(upstream))};
  return [route, prefix, client_host](std::string_view lines) {
    Headers fields = headers_of(lines);
    lead_to_front(fields, route, {"http", client_host, prefix});
    std::string text;
    for (std::size_t index = 0; index < fields.size(); ++index) {
      text +=
          fmt::format("{}{}: {}", index > 0 ? "\n" : "", fields[index].name, fields[index].value);
    }
    return text == lines ? "unchanged" : text;
  };
}

TEST(References, InEachLineLeadThroughPicketAndKeepTheirOrder) {
  expect_rows(
      fields_from("http://up/app"),
      {
          {"Location: /app/a\nA: 1\nlocation: http://up/app/b",
           "Location: /a\nA: 1\nlocation: http://front:81/b"},
          {"Operation-Location: /app/ops/1", "Operation-Location: /ops/1"},
          {"Azure-AsyncOperation: http://up/app?a,b", "Azure-AsyncOperation: http://front:81/?a,b"},
          {"X-Goog-Upload-URL: //up/app/u", "X-Goog-Upload-URL: http://front:81/u"},
          {"Alt-Svc: h3=\":443\"\nA: 1", "A: 1"},
      });
}

TEST(References, InALinkAreItsTargetsAndAnchors) {
  expect_rows(
      fields_from("http://up/app"),
      {
          {"Link: <http://up/app/a,b>; rel=next, <//other/app>,</app/c>",
           "Link: <http://front:81/a,b>; rel=next, <//other/app>,</c>"},
          {R"(Link: <a>; Anchor = "/app/b"; rel=x, <c>;anchor=/app/d;rel=y)",
           R"(Link: <a>; Anchor = "/b"; rel=x, <c>;anchor=/d;rel=y)"},
          {R"(Link: <a>; title="\" </app/b>; anchor=/app/c"; rel="http://up/app/r")", "unchanged"},
          {R"(Link: <a>; anchor="/other\)", "unchanged"},
      });
}

TEST(References, InARefreshHaveEachFormThatBrowsersRead) {
  expect_rows(fields_from("http://up/app"),
              {
                  {"Refresh: 0; url=http://up/app/a;b", "Refresh: 0; url=http://front:81/a;b"},
                  {"Refresh: 1.5,URL = '/app/a'", "Refresh: 1.5,URL = '/a'"},
                  {"Refresh: 0 /app", "Refresh: 0 /"},
                  {"Refresh: 5", "unchanged"},
              });
}

TEST(References, InAnyOtherHeaderAreAbsoluteUrlsOnTheUpstream) {
  expect_rows(
      fields_from("http://up/app"),
      {
          {"X-Next: http://up/app/2,http://up/app", "X-Next: http://front:81/2,http://front:81/"},
          {R"(WWW-Authenticate: Bearer realm="http://up/app/token")",
           R"(WWW-Authenticate: Bearer realm="http://front:81/token")"},
          {"Content-Security-Policy: img-src http://up; a b",
           "Content-Security-Policy: img-src http://front:81; a b"},
          {"X-Path: /app/a", "unchanged"},
          {"X-Next: http://other/?to=http://up/app/a", "unchanged"},
          {"X-Next: xhttp://up/app/a http://up.other/app http://front:81", "unchanged"},
      });
}

TEST(References, AreNotLookedForInNamesOrUsersData) {
  for (const std::string_view name : {"ETag", "Access-Control-Allow-Origin",
                                      "x-amz-meta-source-url", "x-amz-website-redirect-location"}) {
    EXPECT_EQ(fields_from("http://up")(fmt::format("{}: http://up/a", name)), "unchanged") << name;
  }
}

TEST(References, KeepATokenThatCameInThePath) {
  expect_rows(fields_from("http://up", "/_picket/f/7"),
              {
                  {"Link: </a>", "Link: </_picket/f/7/a>"},
                  {"Set-Cookie: a=1; Path=/b", "Set-Cookie: a=1; Path=/_picket/f/7/b"},
                  {"Set-Cookie: a=1; Path=/", "unchanged"},
              });
}

TEST(Cookies, CoverThroughPicketWhatTheyCoverOnTheUpstream) {
  expect_rows(fields_from("http://api.up.test/a/b"),
              {
                  {"Set-Cookie: a=1; path=/a/b/c; Secure", "Set-Cookie: a=1; Path=/c; Secure"},
                  {"Set-Cookie: a=1;Path=/a/b/", "Set-Cookie: a=1; Path=/"},
                  {"Set-Cookie: a=1; Path=/a", "Set-Cookie: a=1; Path=/"},
                  {"Set-Cookie: a=1; Domain=.UP.test; Secure", "Set-Cookie: a=1; Secure"},
                  {"Set-Cookie: a=1; Secure; Domain=api.up.test", "Set-Cookie: a=1; Secure"},
                  {"Set-Cookie: Path=/a/b; Path=/a/bc; Domain=p.test", "unchanged"},
                  {"Set-Cookie: a=http://api.up.test/a/b", "unchanged"},
              });
  EXPECT_EQ(
      fields_from("http://api.up.test", "", "www.up.test:81")("Set-Cookie: a=1; Domain=up.test"),
      "unchanged");
}

}  // namespace

}  // namespace picket::test
