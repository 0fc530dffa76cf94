#include "policy/routing/folders.hpp"

#include <fmt/core.h>

namespace picket {

const Route* guarded_below(const Place& folder, const Routes& routes) {
  if (folder.route != &routes.defaults || routes.listed.empty()) {
    return nullptr;
  }
  const auto plain = folder.is_verbatim ? std::nullopt : folder.target.without_parameters();
  const auto is_above = [](const Route& route, std::string_view path) {
    return route.path.reaches_under(path) && !route.path.match(path);
  };
  const auto found = std::ranges::find_if(routes.listed, [&](const Route& route) {
    return route.mode == Mode::enforce &&
           (route.token == TokenRule::required || route.token == TokenRule::claim) &&
           route.upstream.url() == folder.route->upstream.url() &&
           (is_above(route, folder.target.canonical) ||
            (plain && is_above(route, plain->canonical)));
  });
  return found != routes.listed.end() ? &*found : nullptr;
}

Refusal refuse_removal_of(const Route& guarded) {
  return {Code::bad_request,
          fmt::format("this would remove a folder with all that is fenced under {}; remove those "
                      "paths under their tokens, or give the folder a route of its own",
                      quote(guarded.name()))};
}

}  // namespace picket
