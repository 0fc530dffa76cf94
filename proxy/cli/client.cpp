#include "proxy/cli/client.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>

#include "policy/base/units.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/config/url.hpp"

namespace picket::cli {
namespace {

Reply read_reply(const Response& response) {
  const Headers& headers = response.head.headers;
  Reply reply{.status = response.head.status,
              .code = std::string(headers.get("Picket-Error").value_or(""))};
  if (const auto json = ExactJson::parse(response.body)) {
    reply.json = *json;
  }
  if (reply.status >= 300 || (!reply.json && !response.body.empty())) {
    const std::string detail = reply.json ? text_of(*reply.json, "detail") : "";
    reply.problem = reply.code.empty()
                        ? fmt::format("the answer, {}, is not from picket's API", reply.status)
                        : fmt::format("{}: {}", reply.code, detail);
    reply.should_retry = reply.status >= 500;
  }
  return reply;
}

Async<> send_into(const http::Fetch& request, Reply& reply) {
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

Client::Client(const Arguments& arguments)
    : api_(accept("--api", config::parse_server_url(
                               arguments.find("--api").value_or("http://127.0.0.1:8081")))),
      endpoint_{.address = {api_.host, api_.port}},
      prints_json_(arguments.has("--json")) {
  if (api_.is_tls) {
    endpoint_.tls =
        accept("--ca-file", net::TlsContext::for_client(arguments.find("--ca-file").value_or("")));
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): never set
  if (const char* const secret = std::getenv("PICKET_SECRET"); secret != nullptr && *secret != 0) {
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

http::Fetch Client::post(std::string_view path, JsonWriter& fields, Duration wait) const {
  http::Fetch request = get(path);
  request.head.method = "POST";
  request.head.headers.add("Content-Type", "application/json");
  request.body = fields.end_object().take();
  request.timeout.span += wait;
  return request;
}

Async<Reply> Client::send(http::Fetch request) {
  http::Pool pool;
  const auto response = co_await http::fetch(pool, request);
  if (!response) {
    std::string cause = response.error().message;
    if (constexpr std::string_view subject = "the upstream"; cause.starts_with(subject)) {
      cause.replace(0, subject.size(), "the node");
    }
    if (!request.endpoint.tls && cause.find("ended before an answer") != std::string::npos) {
      cause += "; if the node has TLS, give --api an https:// URL";
    }
    co_return Reply{.problem = "no answer from the API: " + cause, .should_retry = true};
  }
  co_return read_reply(*response);
}

Reply Client::call(const http::Fetch& request) const {
  Reply reply;
  block_on([&] { return send_into(request, reply); });
  if (!reply.is_ok()) {
    if (prints_json_ && reply.json) {
      print_json(*reply.json);
    }
    if (reply.code == "bad_request") {
      throw UsageError(reply.problem.substr(0, reply.problem.rfind(". ")));
    }
    throw std::runtime_error(reply.problem);
  }
  return reply;
}

void block_on(const std::function<Async<>()>& start) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes with no flag against it
  net::Loop loop;
  loop.run([&] { loop.spawn(stop_after(start())); });
  std::signal(SIGPIPE, before);
}

}  // namespace picket::cli
