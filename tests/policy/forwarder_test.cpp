#include "policy/forwarder.hpp"

#include <gtest/gtest.h>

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
  const Checked<Way> way = choose_way(head_of(sample), hosts);
  if (!way) {
    return info(way.error().code).name;
  }
  return std::to_array<std::string_view>({"routes", "upstream", "api", "other"})
      .at(static_cast<std::size_t>(*way));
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
      "http://up:1/a|Host: up:1" + badge);
  EXPECT_EQ(onward_in_words({"PUT", "http://node/a?b", "Fencing-Token: 7"}, Way::routes),
            "/a?b|Fencing-Token: 7|Host: node" + badge);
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
