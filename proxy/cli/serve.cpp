#include <fmt/core.h>

#include "proxy/cli/client.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/node/node.hpp"

namespace picket::cli {
namespace {

std::vector<Option> setting_options() {
  constexpr auto optional = Option::Kind::optional;
  return {
      {"--config", "FILE",
       "The settings, in TOML. A flag beats the environment, which beats the file", optional,
       "PICKET_CONFIG"},
      {"--upstream", "URL", "The API to protect", optional, "PICKET_UPSTREAM"},
      {"--listen", "HOST:PORT", "The proxy's address; port 0 picks one [127.0.0.1:8080]", optional,
       "PICKET_LISTEN"},
      {"--api-listen", "HOST:PORT", "The address of picket's own API [127.0.0.1:8081]", optional,
       "PICKET_API_LISTEN"},
      {"--ledger", "PATH|URL", "A SQLite file, or postgresql://... for many nodes [picket.db]",
       optional, "PICKET_LEDGER"},
      {"--fence", "TEMPLATE", "Names each write's fence, like {path} [the Fencing-Name header]",
       optional, "PICKET_FENCE"},
      {"--access", "open|required", "Whether clients of the proxy need a secret", optional,
       "PICKET_ACCESS"},
      {"--access-log", "PATH|-|off", "Where each request's JSON line goes [-]", optional,
       "PICKET_ACCESS_LOG"},
  };
}

config::Sources sources_of(const Arguments& arguments) {
  config::Sources sources{.file = arguments.find("--config")};
  for (const auto& [name, values] : arguments.given) {
    if (name != "--config") {
      sources.flags.emplace(name.substr(2), values.back());
    }
  }
  return sources;
}

int serve(const Arguments& arguments) {
  node::serve(sources_of(arguments));
  return 0;
}

int check(const Arguments& arguments) {
  const auto settings = config::load(sources_of(arguments));
  for (const std::string& warning : settings->warnings) {
    fmt::print(stderr, "{}\n", warning);
  }
  fmt::print("The settings are {}. Routes: {}. Secrets: {}.\n",
             settings->warnings.empty() ? "sound" : "valid, but see the warnings",
             settings->routes.listed.size(), settings->secrets.size());
  return 0;
}

int health(const Arguments& arguments) {
  const Client client(arguments);
  http::Fetch request = client.get("/readyz");
  request.timeout.span = std::chrono::seconds(10);
  return client.print(client.call(request), [](const Json& answer) {
    fmt::print("The node is up, and can write its ledger.\n");
    if (const auto left_ms = parse_decimal(text_of(answer, "paused_for_ms"))) {
      fmt::print(
          "Claims and operations are paused for another {}s, as the ledger has been restored or "
          "has failed over.\n",
          *left_ms / 1000 + 1);
    }
  });
}

}  // namespace

void add_serve_commands(Commands& commands) {
  commands.push_back({"serve", "Run a node: the proxy and its API",
                      "picket serve --upstream http://127.0.0.1:9000", setting_options(), serve});
  commands.push_back({"check", "Check the settings, and start nothing",
                      "picket check --config picket.toml", setting_options(), check});
}

void add_health_command(Commands& commands) {
  commands.push_back({"health", "Exit 0 if a node is ready",
                      "picket health --api http://127.0.0.1:8081", with_client_options({}),
                      health});
}

}  // namespace picket::cli
