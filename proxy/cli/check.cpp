#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "policy/json/exact.hpp"
#include "policy/routing/explanation.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/cli/serve.hpp"
#include "proxy/net/file.hpp"

namespace picket::cli {
namespace {

constexpr std::string_view header_option = "-H,--header";

/// The rules look into no more than this, so the rest need not be read.
std::string start_of_file(std::string_view option, const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  std::string bytes(Body::max_visible + 1, '\0');
  file.read(bytes.data(), std::ssize(bytes));
  if (!file && !file.eof()) {
    throw UsageError(fmt::format("{}: cannot read {}: {}", option, quote(path), net::last_error()));
  }
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

/// A body that is given no type is JSON if it reads as that, and else `other_type`.
Headers headers_for(std::string_view body, std::string_view other_type, std::string_view option,
                    const Arguments& arguments) {
  Headers headers;
  for (const std::string& line : arguments.all(option)) {
    const auto [name, value] = cut(line, ':');
    if (name.size() == line.size() || !is_http_token(name) || !headers.try_add(name, trim(value))) {
      throw UsageError(fmt::format("{}: must be like 'Name: value'", option));
    }
  }
  if (!body.empty() && !headers.has("Content-Type")) {
    headers.add("Content-Type", ExactJson::parse(body) ? "application/json" : other_type);
  }
  return headers;
}

RequestHead sample_head(const Arguments& arguments, std::string_view body) {
  const auto [method, target] = cut(trim(arguments.get("--request")), ' ');
  if (!is_http_token(method) || target.empty() || has_control(target) ||
      trim(target).find(' ') != std::string_view::npos) {
    throw UsageError("--request: must be a method and a target, like 'POST /orders?ref=7'");
  }
  RequestHead head{.method = std::string(method),
                   .target = std::string(trim(target)),
                   .headers = headers_for(body, form_type, header_option, arguments)};
  if (!body.empty() && !head.headers.has("Content-Length")) {
    head.headers.add("Content-Length", std::to_string(body.size()));
  }
  return head;
}

std::optional<Response> sample_answer(const Arguments& arguments) {
  if (!arguments.has("--status") && !arguments.has("--answer") &&
      !arguments.has("--answer-header")) {
    return std::nullopt;
  }
  const std::uint64_t status =
      parse_decimal(arguments.find("--status").value_or("200")).value_or(0);
  if (status < 200 || status > 599) {
    throw UsageError("--status: must be a number from 200 to 599");
  }
  Response answer{.head = {.status = static_cast<unsigned>(status)}};
  if (const auto path = arguments.find("--answer")) {
    answer.body = start_of_file("--answer", *path);
  }
  answer.head.headers = headers_for(answer.body, "text/plain", "--answer-header", arguments);
  return answer;
}

void print_explanation(const Arguments& arguments, const config::Settings& settings) {
  const std::string data = arguments.find("--data").value_or("");
  const std::string body = data.starts_with('@') ? start_of_file("--data", data.substr(1)) : data;
  Routes routes = settings.routes;
  routes.proxy_url = "http://" + settings.listen.text();
  routes.api_url = "http://" + settings.api_listen.text();
  std::vector<std::vector<std::string>> rows;
  for (const Remark& remark : explain(sample_head(arguments, body), body, sample_answer(arguments),
                                      routes, settings.secrets)) {
    rows.push_back({std::string(remark.topic), remark.text});
  }
  print_rows(rows);
}

std::vector<Option> sample_options() {
  constexpr auto repeated = Option::Kind::repeated;
  return {
      {"--request", "REQUEST", "Explain what a node would do with this, like 'POST /orders?ref=7'"},
      {header_option, "HEADER", "One of its headers, like 'Fencing-Token: 7'", repeated},
      {"--data", "TEXT|@FILE", "Its body. With no Content-Type it is JSON, or else a form"},
      {"--status", "N", "Also judge an answer with this status [200]"},
      {"--answer", "FILE", "That answer's body; - is standard input"},
      {"--answer-header", "HEADER", "One of that answer's headers", repeated},
  };
}

int check(const Arguments& arguments) {
  for (const Option& option : sample_options()) {
    if (arguments.has(option.name) && !arguments.has("--request")) {
      throw UsageError(fmt::format("{} needs --request", option.name));
    }
  }
  const auto settings = config::load(sources_of(arguments));
  for (const std::string& warning : settings->warnings) {
    fmt::print(stderr, "{}\n", warning);
  }
  if (arguments.has("--request")) {
    print_explanation(arguments, *settings);
    return 0;
  }
  const std::size_t origins = settings->routes.origins.size();
  fmt::print("The settings are {}. {}Routes: {}. Secrets: {}.\n",
             settings->warnings.empty() ? "sound" : "valid, but see the warnings",
             origins > 0 ? fmt::format("Origins: {}. ", origins) : "",
             settings->routes.all().size() - 1 - origins, settings->secrets.size());
  return 0;
}

}  // namespace

void add_check_command(Commands& commands) {
  std::vector<Option> options = setting_options();
  std::ranges::copy(sample_options(), std::back_inserter(options));
  commands.push_back({"check", "Check the settings, or try a request on them, and start nothing",
                      "picket check --config picket.toml", std::move(options), check});
}

}  // namespace picket::cli
