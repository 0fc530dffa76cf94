#include "proxy/cli/serve.hpp"

#include <fmt/format.h>

#include "proxy/cli/client.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/node/node.hpp"

namespace picket::cli {
namespace {

int serve(const Arguments& arguments) {
  node::serve(sources_of(arguments));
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

std::vector<Option> setting_options() {
  constexpr auto optional = Option::Kind::optional;
  return {
      {"--config", "FILE",
       "The settings, in TOML. A flag beats the environment, which beats the file", optional,
       "PICKET_CONFIG"},
      {"--upstream", "URL", "The API to protect", optional, "PICKET_UPSTREAM"},
      {"--preset", "NAME", "Protect this service at its own hosts; see picket presets list",
       Option::Kind::repeated, "PICKET_PRESET"},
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
  for (const Option& option : setting_options()) {
    if (option.name != "--config" && arguments.has(option.name)) {
      sources.flags.emplace(option.name.substr(2),
                            fmt::to_string(fmt::join(arguments.all(option.name), ",")));
    }
  }
  return sources;
}

void add_serve_commands(Commands& commands) {
  commands.push_back({"serve", "Run a node: the proxy and its API",
                      "picket serve --upstream http://127.0.0.1:9000", setting_options(), serve});
}

void add_health_command(Commands& commands) {
  commands.push_back({"health", "Exit 0 if a node is ready",
                      "picket health --api http://127.0.0.1:8081", with_client_options({}),
                      health});
}

}  // namespace picket::cli
