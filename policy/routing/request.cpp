#include "policy/routing/request.hpp"

#include <array>

#include "policy/protocols/protocol.hpp"
#include "policy/routing/named_host.hpp"

namespace picket {
namespace {

Checked<std::optional<Carried>> take_carried(const RequestHead& head, Target& target,
                                             const Routes& routes) {
  auto credentials = read_proxy_credentials(head.headers);
  if (!credentials && !is_write(head.method)) {
    credentials = std::nullopt;  // meant for another proxy, perhaps, and a read can do no harm
  }
  auto prefix = routes.token_in_path ? take_path_prefix(target) : std::nullopt;
  if (!credentials || !prefix) {
    return credentials ? prefix.error() : credentials.error();
  }
  if (credentials->has_value() && prefix->has_value() &&
      (known(*credentials).name != known(*prefix).name ||
       known(*credentials).token != known(*prefix).token)) {
    return Refusal(Code::bad_token, "the proxy credentials and the path's prefix disagree");
  }
  return prefix->has_value() ? prefix : credentials;
}

}  // namespace

bool is_write(std::string_view method) {
  return method != "GET" && method != "HEAD" && method != "OPTIONS" && method != "TRACE" &&
         method != "PROPFIND" && method != "QUERY" && method != "REPORT" && method != "SEARCH";
}

std::optional<Refusal> Request::locate(const Parts& parts, const Routes& routes) {
  if (iequals(head.method, "CONNECT")) {
    return Refusal(Code::bad_request, "picket forwards to its upstream only, and has no CONNECT");
  }
  if (head.target == "*" && head.method != "OPTIONS") {
    return Refusal(Code::bad_request, "the target * is for OPTIONS only");
  }
  auto target = Target::parse(head.target);
  if (!target) {
    return Refusal(Code::bad_request, target.error().message);
  }
  if (!target->authority.empty()) {
    head.headers.set("Host", target->authority);
  }
  auto taken = take_carried(head, *target, routes);
  if (!taken) {
    return taken.error();
  }
  carried = std::move(*taken);
  auto below = target->authority.empty() || (carried && !carried->prefix.empty())
                   ? std::nullopt
                   : locate_below_base(head.method, *target, parts, routes);
  base = below ? std::string_view(below->route->upstream.base_path) : "";
  place = below ? std::move(*below) : routes.locate(head.method, std::move(*target), &parts);
  if (const auto& url = routes.defaults.origin) {
    origin = url->url(place.target.authority);
  }
  if (place.gap && place.gap->kind == Gap::Kind::awaited) {
    return std::nullopt;
  }
  for (const Protocol* const each : protocols()) {
    if (auto refusal = each->locate(*this, routes)) {
      place.route = nullptr;
      return refusal;
    }
  }
  return std::nullopt;
}

Place Request::place_of(std::string_view method, Target target, const Routes& routes) const {
  const Parts bodiless(head.headers);
  if (!origin.empty()) {
    target.authority = place.target.authority;  // for the origin's capture
  }
  return routes.locate(method, std::move(target), &bodiless);
}

bool Request::asks_for_websocket() const {
  return head.method == "GET" && !head.is_http_1_0 && head.headers.has("Upgrade") &&
         head.headers.lists("Upgrade", "websocket") && head.headers.lists("Connection", "upgrade");
}

}  // namespace picket
