#include <fmt/core.h>

#include "proxy/cli/client.hpp"
#include "proxy/cli/commands.hpp"

namespace picket::cli {
namespace {

int health(const Arguments& arguments) {
  const Client client(arguments);
  http::Fetch request = client.get("/readyz");
  request.timeout.span = std::chrono::seconds(10);
  return client.print(client.call(request), [](const Json& /*answer*/) {
    fmt::print("The node is up, and can write its ledger.\n");
  });
}

}  // namespace

void add_health_command(Commands& commands) {
  commands.push_back({"health", "Exit 0 if a node is ready",
                      "picket health --api http://127.0.0.1:8081", with_client_options({}),
                      health});
}

}  // namespace picket::cli
