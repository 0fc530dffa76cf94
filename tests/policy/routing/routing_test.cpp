// From a target to its route, and from a template to its text.
#include <fmt/format.h>

#include "tests/support/requests.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

std::string canonical_path(std::string_view text) {
  const Target target = must(Target::parse(text));
  return target.canonical + (target.is_ambiguous ? " ambiguous" : "") +
         (target.escapes_root ? " escapes" : "");
}

struct Matching {
  std::string_view pattern;
  std::string_view path;
};

std::string captures_of(const Matching& matching) {
  const PathPattern pattern = pattern_of(matching.pattern);
  const auto captures = pattern.match(matching.path);
  if (!captures) {
    return "no match";
  }
  std::string words;
  for (const auto& [name, value] : *captures) {
    add_word(words, fmt::format("{}={}", name, value));
  }
  return words;
}

struct Expansion {
  std::string_view text;
  Sample request;
  bool is_for_url = false;
};

std::string text_or_gap(const Result<std::string, Gap>& text) {
  if (text) {
    return *text;
  }
  if (text.error().kind == Gap::Kind::too_large) {
    return "too large";
  }
  return text.error().kind == Gap::Kind::missing ? "missing" : "doubtful";
}

std::string expanded(const Expansion& expansion) {
  const Routes routes = orders_route();
  const Request request = reading_of(expansion.request, routes).request;
  const Parts parts(request.head.headers, body_of(expansion.request));
  return text_or_gap(
      template_of(expansion.text).expand({parts, request.place, nullptr, expansion.is_for_url}));
}

TEST(Targets, HaveOneCanonicalPathForAllSpellings) {
  expect_rows(canonical_path, {
                                  {"/orders/7", "/orders/7"},
                                  {"/orders/7?to=/../x", "/orders/7"},
                                  {"//orders///7/", "/orders/7"},
                                  {"/%6Frders/%37", "/orders/7"},
                                  {"/orders%2f7", "/orders/7"},
                                  {"/orders/./7/.", "/orders/7"},
                                  {"/orders/8/../7", "/orders/7"},
                                  {"/orders/8/%2e%2E/7", "/orders/7"},
                                  {"http://elsewhere.test/orders/7", "/orders/7"},
                                  {"/", "/"},
                                  {"/orders/..", "/"},
                              });
}

TEST(Targets, KeepWhatOnlyLooksLikeAnotherSpelling) {
  expect_rows(canonical_path, {
                                  {"/Orders/A", "/Orders/A"},
                                  {"/a/%252e%252e/b", "/a/%2e%2e/b"},
                                  {"/a/.../.b/c..", "/a/.../.b/c.."},
                                  {"/a+b%3Fc", "/a+b?c"},
                                  {"/100%", "/100%"},
                              });
}

TEST(Targets, AreMarkedWhereServersResolveThemDifferently) {
  expect_rows(canonical_path, {
                                  {"/a//../b", "/b ambiguous"},
                                  {"/a/x%2Fy/../b", "/a/x/b ambiguous"},
                                  {"/../a", "/a escapes"},
                                  {"/a/%2e%2e/%2e%2e/b", "/b escapes"},
                                  {"/..%2Fa", "/a escapes"},
                              });
}

TEST(Targets, GoUpstreamAsTheyWereSentAndNeverNameADestination) {
  const auto parts = [](std::string_view text) {
    const auto target = Target::parse(text);
    return target ? fmt::format("[{}] {}", target->authority, target->as_sent) : "bad";
  };
  expect_rows(parts, {
                         {"//a/./%62/?z=%41&[a]", "[] //a/./%62/?z=%41&[a]"},
                         {"HTTP://host.test:81/a?b", "[host.test:81] /a?b"},
                         {"https://[::1]", "[[::1]] /"},
                         {"http://host.test?b", "[host.test] /?b"},
                         {"*", "[] *"},
                         {"", "bad"},
                         {"orders", "bad"},
                         {"/a#b", "bad"},
                         {"ftp://host.test/a", "bad"},
                         {"http:/a", "bad"},
                         {"http:///a", "bad"},
                         {"http://user@host.test/a", "bad"},
                     });
}

TEST(Targets, MadeFromAPathDecodeToThatPath) {
  EXPECT_EQ(Target::of_path("/a%41?b#é").decoded, "/a%41?b#é");
}

TEST(PathPatterns, MatchLiteralsInAnyCaseAndCaptureTheRestAsItIs) {
  expect_rows<Matching>(captures_of,
                        {
                            {{"/", "/"}, ""},
                            {{"/", "/a"}, "no match"},
                            {{"/orders/", "/ORDERS"}, ""},
                            {{"/orders", "/orders2"}, "no match"},
                            {{"/a%20b/%2A", "/a b/*"}, ""},
                            {{"/orders/{id}", "/Orders/Ab"}, "id=Ab"},
                            {{"/orders/{id}", "/orders"}, "no match"},
                            {{"/orders/{id}", "/orders/7/items"}, "no match"},
                            {{"/{a}/x/{b}", "/1/x/2"}, "a=1 b=2"},
                            {{"/orders/{id}/{rest...}", "/orders/7"}, "id=7 rest="},
                            {{"/orders/{id}/{rest...}", "/orders/7/a/b"}, "id=7 rest=a/b"},
                            {{"/{all...}", "/"}, "all="},
                        });
}

TEST(PathPatterns, ThatCouldNotMeanWhatTheySeemToAreRefused) {
  for (const std::string_view text :
       {"", "orders", "/a/*", "/a/:id", "/a/..", "/a?b=1", "/a%2Fb", "/{", "/}", "/{}", "/{...}",
        "/a{id}", "/{id}.json", "/{a}{b}", "/{id}/{id}", "/{rest...}/a", "/{path}", "/{fence}"}) {
    EXPECT_FALSE(PathPattern::parse(text)) << text;
  }
}

TEST(Routing, TakesTheFirstMatchAndElseTheDefaults) {
  const Routes routes{.listed = {{.path = pattern_of("/orders/{id}"), .methods = {"PUT"}},
                                 {.path = pattern_of("/orders/{rest...}")},
                                 {.path = pattern_of("/orders/7")}}};
  const auto route_of = [&](const Sample& sample) {
    return std::string(reading_of(sample, routes).request.route().name());
  };
  expect_rows<Sample>(route_of, {
                                    {{"PUT", "/orders/7"}, "/orders/{id}"},
                                    {{"put", "/x/../ORDERS//%37/?a"}, "/orders/{id}"},
                                    {{"POST", "/orders/7"}, "/orders/{rest...}"},
                                    {{"PUT", "/orders/7/items"}, "/orders/{rest...}"},
                                    {{"PUT", "/order"}, "defaults"},
                                });
}

TEST(Routing, RefusesTunnelsAndTakesHostFromAnAbsoluteTarget) {
  const Routes routes;
  const auto host_of = [&](const Sample& sample) {
    const Reading reading = reading_of(sample, routes);
    return intent_of(reading) ? std::string(reading.request.head.headers.get("Host").value())
                              : words_for(reading);
  };
  expect_rows<Sample>(host_of, {
                                   {{"GET", "http://b.test/", "Host: a.test"}, "b.test"},
                                   {{"OPTIONS", "*", "Host: a.test"}, "a.test"},
                                   {{"POST", "*", "Host: a.test"}, "bad_request"},
                                   {{"CONNECT", "b.test:443", "Host: b.test"}, "bad_request"},
                                   {{"connect", "/", "Host: b.test"}, "bad_request"},
                               });
}

TEST(Templates, ThatAreMalformedAreRefused) {
  for (const std::string_view text :
       {"{", "}", "a}b", "{}", "{id", "{a b}", "{cookie:a b}", "{header:}", "{header:a b}",
        "{query:}", "{json:id}", "{json:/~}"}) {
    EXPECT_FALSE(Template::parse(text)) << text;
  }
}

TEST(Templates, TakePartsOfTheHead) {
  expect_rows<Expansion>(expanded,
                         {
                             {{"order/{id}", {.target = "/orders/%C3%A9/"}}, "order/é"},
                             {{"{path}", {.target = "//orders/./7?a"}}, "/orders/7"},
                             {{"{{{id}}}"}, "{7}"},
                             {{"{id}", {.target = "/orders/{path}"}}, "{path}"},
                             {{"{header:X-Tenant}", {.headers = "x-tenant: acme"}}, "acme"},
                             {{"{query:ref}", {.target = "/?a=1&r%65f=x+y"}}, "x y"},
                         });
}

TEST(Templates, TakeStringsAndNumbersFromTheBody) {
  expect_rows<Expansion>(
      expanded, {
                    {{"{json:/a/0}", {.headers = json_body, .body = R"({"a":["\u00e9"]})"}}, "é"},
                    {{"{json:/id}", {.headers = json_body, .body = R"({"id":7.0e1})"}}, "70"},
                    {{"{json:/id}", {.body = R"({"id":9007199254740993})"}}, "9007199254740993"},
                    {{"{json:/id}", {.headers = form_body, .body = R"({"id":7})"}}, "7"},
                    {{"{form:id}", {.headers = form_body, .body = "a=1&id=x%2Fy"}}, "x/y"},
                });
}

TEST(Templates, TellAMissingPartFromOneInDoubt) {
  const std::string zipped_form = std::string(form_body) + "\nContent-Encoding: gzip";
  expect_rows<Expansion>(
      expanded,
      {
          {{"a/{header:X}"}, "missing"},
          {{"{fence}"}, "missing"},
          {{"{query:a}", {.target = "/?A=1"}}, "missing"},
          {{"{json:/id}", {.headers = json_body}}, "missing"},
          {{"{json:/id}", {.headers = json_body, .body = R"({"id":null})"}}, "missing"},
          {{"{form:id}", {.headers = json_body, .body = "{}"}}, "missing"},
          {{"{header:X}", {.headers = "X:"}}, "doubtful"},
          {{"{header:X}", {.headers = "X: 1\nx: 1"}}, "doubtful"},
          {{"{query:a}", {.target = "/?a=1&%61=2"}}, "doubtful"},
          {{"{json:/id}", {.headers = json_body, .body = R"({"id":1,"id":2})"}}, "doubtful"},
          {{"{json:/id}", {.headers = json_body, .body = R"({"id":1)"}}, "doubtful"},
          {{"{form:id}", {.headers = zipped_form, .body = "id=1"}}, "doubtful"},
      });
}

TEST(Templates, DoNotTakeAPartOfAnOversizedBodyForMissing) {
  const std::string body(Body::max_visible + 1, ' ');
  expect_rows<Expansion>(expanded,
                         {
                             {{"{json:/id}", {.headers = json_body, .body = body}}, "too large"},
                             {{"{form:id}", {.headers = form_body, .body = body}}, "too large"},
                         });
}

TEST(Templates, ForAUrlKeepValuesFromBecomingSyntax) {
  expect_rows<Expansion>(expanded,
                         {
                             {{"/find?ref={header:X}&a=1", {.headers = "X: ../a&b=#"}, true},
                              "/find?ref=..%2Fa%26b%3D%23&a=1"},
                             {{"{path}", {.target = "/orders/a%3Fb"}, true}, "/orders/a%3Fb"},
                         });
}

}  // namespace
}  // namespace picket::test
