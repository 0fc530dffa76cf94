// The commands on fences.

#include "proxy/cli/api_command.hpp"
#include "proxy/cli/command.hpp"

namespace picket::cli {

void add_fence_commands(Commands& commands) {
  constexpr auto required = Option::Kind::required;
  const Field fence{{"FENCE", "", "The fence's name", required}, "fence"};

  commands.push_back(list_command(
      {"fences list", "Show each fence's highest token", "picket fences list --prefix order/"},
      "/v1/fences", {only_fence, only_prefix}, {"fence", "kind", "token"}));
  commands.push_back(post_command(
      {"fences raise", "Shut lower tokens out of an outside fence, and wait for the drain",
       "picket fences raise order/7 34 --wait 30s"},
      "/v1/fences/raise",
      {fence,
       {{"TOKEN", "", "The new token", required}, "token"},
       {{"--wait", "DURATION", "How long to wait for the drain [0s]"},
        "wait_ms",
        Field::Type::duration}}));
  commands.push_back(
      post_command({"fences reset", "Lower an outside fence's mistaken token",
                    "picket fences reset order/7 34 --note 'a timestamp was sent as the token'"},
                   "/v1/fences/reset",
                   {fence,
                    {{"TOKEN", "", "The right token, or 0 to forget the fence", required}, "token"},
                    note_field}));
}

}  // namespace picket::cli
