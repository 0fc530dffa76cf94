#include "proxy/cli/client.hpp"

#include <fmt/core.h>

#include <csignal>

#include "policy/base/units.hpp"
#include "proxy/cli/progress.hpp"
#include "proxy/config/environment.hpp"
#include "proxy/config/url.hpp"

namespace picket::cli {
namespace {

Async<> show_time_passing(std::string_view doing) {
  using namespace std::chrono_literals;
  Progress progress;
  for (Duration passed{}; !net::Loop::current().is_stopping(); passed += 1s) {
    if (passed > 0s) {
      progress.show(fmt::format("{}: {}", doing, format_duration(passed)));
    }
    co_await net::sleep({.span = 1s, .grace = 0s});
  }
}

Async<> send_into(const http::Fetch& request, std::string_view doing, Reply& reply) {
  if (!doing.empty()) {
    net::Loop::current().spawn(show_time_passing(doing));
  }
  reply = co_await Client::send(request);
}

Async<> stop_after(Async<> work) {
  co_await work;
  net::Loop::current().stop();
}

}  // namespace

std::vector<Option> with_client_options(std::vector<Option> options, bool has_json) {
  options.push_back({"--api", "URL",
                     "A node's API; its secret comes from PICKET_SECRET [http://127.0.0.1:8081]",
                     Option::Kind::optional, "PICKET_API"});
  options.push_back({"--ca-file", "FILE", "Another CA to trust for an https API",
                     Option::Kind::optional, "PICKET_CA_FILE"});
  if (has_json) {
    options.push_back({"--json", "", "Print JSON", Option::Kind::flag});
  }
  return options;
}

http::Endpoint endpoint_of(const Upstream& node, const Arguments& arguments) {
  http::Endpoint endpoint{.address = {node.host, node.port}, .name = "the node"};
  if (node.is_tls) {
    endpoint.tls =
        accept("--ca-file", net::TlsContext::for_client(arguments.find("--ca-file").value_or("")));
  }
  return endpoint;
}

Client::Client(const Arguments& arguments)
    : api_(accept("--api", config::parse_server_url(
                               arguments.find("--api").value_or("http://127.0.0.1:8081")))),
      endpoint_(endpoint_of(api_, arguments)),
      prints_json_(arguments.has("--json")) {
  if (const std::string secret = config::own_variable("PICKET_SECRET"); !secret.empty()) {
    if (!is_header_value(secret)) {
      throw UsageError("PICKET_SECRET has a line break or another control character");
    }
    secret_ = secret;
  }
}

http::Fetch Client::get(std::string_view target) const {
  http::Fetch request{.endpoint = endpoint_,
                      .head = {.method = "GET", .target = api_.base_path + std::string(target)},
                      .timeout = {std::chrono::seconds(60)},
                      .max_answer = 128 * mib};
  request.head.headers.add("Host", api_.authority);
  if (secret_) {
    request.head.headers.add("Authorization", "Bearer " + *secret_);
  }
  return request;
}

http::Fetch Client::post(std::string_view path, const Json& fields, Duration wait) const {
  http::Fetch request = get(path);
  request.head.method = "POST";
  request.head.headers.add("Content-Type", "application/json");
  request.body = dump(fields);
  request.timeout.span += wait;
  return request;
}

Async<Reply> Client::send(http::Fetch request) {
  http::Pool pool;
  co_return co_await send(pool, std::move(request));
}

Async<Reply> Client::send(http::Pool& pool, http::Fetch request) {
  const auto response = co_await http::fetch(pool, request);
  if (!response) {
    std::string cause = response.error().message;
    if (!request.endpoint.tls && response.error().is_unintelligible) {
      cause += "; if the node has TLS, give --api an https:// URL";
    }
    co_return Reply{.problem = "no answer from the API: " + cause, .should_retry = true};
  }
  co_return read_reply(*response);
}

Json Client::call_long(std::string_view path, const Json& fields, std::string_view doing) const {
  return call(post(path, fields, std::chrono::hours(24)), doing);
}

Reply Client::ask(const http::Fetch& request, std::string_view doing) {
  Reply reply;
  block_on([&] { return send_into(request, doing, reply); });
  return reply;
}

Json Client::call(const http::Fetch& request, std::string_view doing) const {
  Reply reply = ask(request, doing);
  if (!reply.is_ok()) {
    if (prints_json_ && !reply.json.is_null()) {
      fmt::print("{}\n", dump(reply.json));
    }
    if (reply.code == "bad_request") {
      throw UsageError(reply.problem.substr(0, reply.problem.rfind(". ")));
    }
    throw std::runtime_error(reply.problem);
  }
  if (reply.json.is_null() && !request.sink) {
    throw std::runtime_error(reply.status == 204 ? "the pool has nothing ready" : not_from_api);
  }
  return std::move(reply.json);
}

int Client::print(const Json& answer, const std::function<void(const Json&)>& for_people) const {
  prints_json_ ? fmt::print("{}\n", dump(answer)) : for_people(answer);
  return 0;
}

void block_on(const std::function<Async<>()>& start) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes with no flag against it
  net::Loop loop;
  loop.run([&] { loop.spawn(stop_after(start())); });
  std::signal(SIGPIPE, before);
}

}  // namespace picket::cli
