#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>

#include "policy/base/base64.hpp"
#include "policy/forwarder/outer_proxy.hpp"
#include "policy/forwarder/stub_resolver.hpp"
#include "policy/forwarder/ways.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

HostPort server_at(std::string_view url) { return HostPort::of_url(url).value_or(HostPort{}); }

KnownHosts hosts_of_a_local_node() {
  return {.forwarder = server_at("http://127.0.0.1:40000"),
          .proxy = server_at("http://front.test"),
          .api = server_at("http://127.0.0.1:8081"),
          .upstreams = {server_at("http://127.0.0.1:9000"), server_at("https://Shop.test")},
          .proxy_listener = server_at("http://0.0.0.0:8080"),
          .api_listener = server_at("http://0.0.0.0:8081")};
}

std::string_view way_in_words(const Sample& sample, const KnownHosts& hosts) {
  const Checked<Callee> callee = choose_way(head_of(sample), hosts);
  if (!callee) {
    return info(callee.error().code).name;
  }
  return std::to_array<std::string_view>({"routes", "upstream", "api", "allowed", "other"})
      .at(static_cast<std::size_t>(callee->way));
}

std::string onward_in_words(const Sample& sample, Way way) {
  const RequestHead head = onward_head(head_of(sample), way, {"t", "7", "s3"});
  std::string words = head.target;
  for (std::size_t index = 0; index < head.headers.size(); ++index) {
    words.append("|")
        .append(head.headers[index].name)
        .append(": ")
        .append(head.headers[index].value);
  }
  return words;
}

TEST(HostPorts, HaveOneFormForEachServer) {
  const auto form = [](std::string_view url) {
    const auto host = HostPort::of_url(url);
    return host ? host->name + ' ' + std::to_string(host->port) : "none";
  };
  expect_rows(form, {
                        {"HTTP://Shop.Test./a:1", "shop.test 80"},
                        {"https://shop.test?a", "shop.test 443"},
                        {"http://shop.test:", "shop.test 80"},
                        {"http://shop.test:0080", "shop.test 80"},
                        {"http://[::1]:81", "localhost 81"},
                        {"http://127.0.0.1", "localhost 80"},
                        {"http://127.0.0.2", "127.0.0.2 80"},
                        {"http://[fe80::1]", "fe80::1 80"},
                        {"http://shop.test:65616", "none"},
                        {"http://shop.test@other.test", "none"},
                        {"http://[::1", "none"},
                        {"http://:80", "none"},
                        {"/orders", "none"},
                    });
}

TEST(TheForwarder, SendsTheNodeOnlyWhatNamesItOrAnUpstream) {
  const auto way = [](const Sample& sample) {
    return way_in_words(sample, hosts_of_a_local_node());
  };
  expect_rows<Sample>(way,
                      {
                          {{"POST", "http://localhost:9000/a"}, "upstream"},
                          {{"POST", "https://shop.test./a"}, "upstream"},
                          {{"POST", "http://front.test:80/a"}, "routes"},
                          {{"POST", "http://127.0.0.1:8080/a"}, "routes"},
                          {{"POST", "http://127.0.0.1:40000/a"}, "routes"},
                          {{"POST", "/a", "Host: localhost:40000"}, "routes"},
                          {{"POST", "/a"}, "routes"},
                          {{"GET", "http://[::1]:8081/v1/tasks"}, "api"},
                          {{"CONNECT", "localhost:8081"}, "api"},
                          {{"CONNECT", "127.0.0.1:9000"}, "upstream"},
                          {{"CONNECT", "other.test:443"}, "other"},
                          {{"CONNECT", "http://127.0.0.1:9000/"}, "bad_request"},
                          {{"POST", "http://shop.test/a"}, "forbidden"},
                          {{"GET", "http://127.0.0.1:9001/a"}, "forbidden"},
                          {{"POST", "http://other.test/a", "Host: 127.0.0.1:9000"}, "forbidden"},
                          {{"POST", "/a", "Host: rebound.test:40000"}, "forbidden"},
                          {{"POST", "ftp://127.0.0.1:9000/a"}, "bad_request"},
                      });
}

TEST(TheForwarder, LetsAllowedHostsOutButNeverAnOrigin) {
  KnownHosts hosts = hosts_of_a_local_node();
  hosts.origins = {must(OriginUrl::parse("https://{bucket}.store.test"))};
  hosts.allowed = {must(AllowedHosts::parse("*.store.test")),
                   must(AllowedHosts::parse("127.*:9*"))};
  const auto ways = [&](const Sample& sample) {
    KnownHosts isolated = hosts;
    isolated.is_isolated = true;
    return fmt::format("{} {}", way_in_words(sample, hosts), way_in_words(sample, isolated));
  };
  expect_rows<Sample>(ways, {
                                {{"CONNECT", "A.store.test.:443"}, "upstream upstream"},
                                {{"PUT", "http://a.store.test/k"}, "upstream upstream"},
                                {{"PUT", "http://127.0.0.1:9000/k"}, "upstream upstream"},
                                {{"PUT", "http://localhost:9001/k"}, "allowed allowed"},
                                {{"CONNECT", "a.b.store.test:443"}, "allowed allowed"},
                                {{"CONNECT", "a.b.store.test:8443"}, "other forbidden"},
                                {{"PUT", "https://other.test/k"}, "other forbidden"},
                                {{"PUT", "http://other.test/k"}, "forbidden forbidden"},
                                {{"CONNECT", "other.test:0"}, "bad_request bad_request"},
                                {{"CONNECT", ".:443"}, "bad_request bad_request"},
                            });
  EXPECT_EQ(hosts.ports(), (std::set<std::uint16_t>{80, 443, 8080, 8081, 9000, 40000}));
}

TEST(AllowedHosts, AreOneNameAndPerhapsAPort) {
  const auto ports = [](std::string_view text) {
    const auto allowed = AllowedHosts::parse(text);
    return allowed ? fmt::format("{}", fmt::join(allowed->ports(), " ")) : "refused";
  };
  expect_rows(ports, {
                         {"*", "80 443"},
                         {" Api.Shop.test.:8443 ", "8443"},
                         {"[::1]:81", "81"},
                         {"", "refused"},
                         {"https://shop.test", "refused"},
                         {"shop.test/v1", "refused"},
                         {"a.test,b.test", "refused"},
                         {".shop.test", "refused"},
                         {"shop.test:", "refused"},
                         {"shop.test:65536", "refused"},
                         {"::1", "refused"},
                         {"[::1", "refused"},
                     });
}

TEST(ATunnel, NamesTheHostOfEachRequestInIt) {
  const Callee tunnel = must(tunnel_to("shop.test:443", hosts_of_a_local_node()));
  const auto aimed = [&](const Sample& sample) {
    RequestHead head = head_of(sample);
    const auto refusal = aim_at(head, tunnel);
    return refusal ? std::string(info(refusal->code).name) : head.target;
  };
  expect_rows<Sample>(aimed, {
                                 {{"PUT", "/a?b", "Host: other.test"}, "https://shop.test/a?b"},
                                 {{"PUT", "/a", "Host: Shop.test:443"}, "https://Shop.test:443/a"},
                                 {{"PUT", "https://shop.test/a"}, "https://shop.test/a"},
                                 {{"OPTIONS", "*"}, "https://shop.test/"},
                                 {{"PUT", "https://other.test/a"}, "bad_request"},
                                 {{"CONNECT", "shop.test:443"}, "bad_request"},
                             });
}

TEST(AnOuterProxy, IsChosenByRunsOwnVariables) {
  using Variables = std::map<std::string, std::string>;
  const auto chosen = [](std::string_view address, Variables variables) -> std::string {
    const auto proxy = outer_proxy_for(must(tunnel_to(address, hosts_of_a_local_node())),
                                       [&](const std::string& name) { return variables[name]; });
    if (!proxy || !proxy->has_value()) {
      return proxy ? "direct" : "error";
    }
    return known(*proxy).server.url() + known(*proxy).authorization;
  };
  const auto by_url = [&](std::string_view url) {
    return chosen("model.test:443", {{"https_proxy", std::string(url)}, {"http_proxy", "plain"}});
  };
  expect_rows(by_url, {
                          {"", "direct"},
                          {"proxy.test:3128", "http://proxy.test:3128"},
                          {"https://a%2Fb:7@Proxy.test/", "https://proxy.testBasic YS9iOjc="},
                          {"socks5://proxy.test", "error"},
                          {"http://proxy.test:port", "error"},
                      });
  const auto by_exceptions = [&](std::string_view address) {
    return chosen(address, {{"ALL_PROXY", "p"}, {"NO_PROXY", ".corp.test, b.test:81,10.0.0.0/8,"}});
  };
  expect_rows(by_exceptions, {
                                 {"corp.test:443", "direct"},
                                 {"a.corp.test:80", "direct"},
                                 {"acorp.test:443", "http://p"},
                                 {"b.test:81", "direct"},
                                 {"b.test:82", "http://p"},
                                 {"10.200.0.1:443", "direct"},
                                 {"11.0.0.1:443", "http://p"},
                                 {"127.0.0.1:8081", "direct"},
                             });
}

TEST(TheStubResolver, GivesEachNameItsOwnAddressUntilItHasNoMore) {
  using namespace std::string_literals;
  StubResolver resolver;
  const auto ask = [&](const std::string& label, char type = 1) {
    const std::string query = "id\1\0\0\1\0\0\0\0\0\0"s + static_cast<char>(label.size()) + label +
                              "\4test\0\0"s + type + "\0\1"s;
    const std::string reply = resolver.answer(query).value_or("");
    const std::vector<std::uint8_t> address(reply.end() - 4, reply.end());
    return reply.at(7) == 0 ? fmt::format("code {}", reply.at(3) & 15)
                            : fmt::format("{}", fmt::join(address, "."));
  };
  EXPECT_EQ(ask("Shop"), "198.18.0.2");
  EXPECT_EQ(ask("mail", 28), "code 0");
  EXPECT_EQ(ask("a:b"), "code 3");
  for (std::size_t count = 1; count < StubResolver::most_names; ++count) {
    ask(std::to_string(count));
  }
  EXPECT_EQ(ask("mail"), "code 2");
  EXPECT_EQ(ask("shop"), "198.18.0.2");
  EXPECT_EQ(resolver.host_at("198.18.0.2"), "shop.test");
  EXPECT_EQ(resolver.host_at("198.18.0.1"), "198.18.0.1");
  EXPECT_EQ(resolver.host_at("::1"), "::1");
}

TEST(TheForwarder, TakesNoLocalServerForANodeThatIsElsewhere) {
  KnownHosts hosts = hosts_of_a_local_node();
  hosts.api = server_at("http://node.test:8081");
  EXPECT_EQ(way_in_words({"POST", "http://node.test:8080/a"}, hosts), "routes");
  EXPECT_EQ(way_in_words({"POST", "http://127.0.0.1:8080/a"}, hosts), "forbidden");
  hosts.api = server_at("http://127.0.0.1:18081");  // a tunnel
  EXPECT_EQ(way_in_words({"POST", "http://127.0.0.1:8080/a"}, hosts), "forbidden");
}

TEST(TheForwarder, PutsTheClaimInPlaceOfTheCommandsOwn) {
  const std::string badge =
      "|Proxy-Authorization: Basic dDo3|Picket-Access: s3|X-Forwarded-Proto: http";
  EXPECT_EQ(
      onward_in_words(
          {"PUT", "http://up:1/a",
           "Fencing-Token: 8\nFencing-Name: u\nProxy-Authorization: Basic x\nPicket-Access: y"},
          Way::upstream),
      "http://up:1/a|Host: up:1|Via: 1.1 picket-run" + badge);
  EXPECT_EQ(onward_in_words({"PUT", "http://node/a?b", "Fencing-Token: 7"}, Way::routes),
            "/a?b|Fencing-Token: 7|Host: node" + badge);
}

TEST(TheForwarder, RefusesOnlyTheProxyCredentialsOfAnEarlierClaim) {
  const auto is_refused = [](std::string_view credentials) {
    const std::string header = "Proxy-Authorization: Basic " + base64_encode(credentials);
    return refuse_leftover(head_of({"PUT", "http://up:1/a", header}), {"t", "10"}).has_value();
  };
  EXPECT_TRUE(is_refused("t:9"));
  EXPECT_TRUE(is_refused("u:9"));
  EXPECT_FALSE(is_refused("t:10"));
  EXPECT_FALSE(is_refused("t:11"));
  EXPECT_FALSE(is_refused("user:password"));
}

TEST(TheForwarder, ShowsTheNodeAnUpstreamThatOnlyHostNames) {
  EXPECT_EQ(cut(onward_in_words({"PUT", "/a?b", "Host: up:1"}, Way::upstream), '|').first,
            "http://up:1/a?b");
}

TEST(TheForwarder, AddsNothingForTheApi) {
  EXPECT_EQ(
      onward_in_words({"GET", "http://api/v1/tasks", "Proxy-Authorization: Basic dDo3"}, Way::api),
      "/v1/tasks|Host: api");
}

}  // namespace

}  // namespace picket::test
