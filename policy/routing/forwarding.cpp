#include "policy/routing/forwarding.hpp"

#include <fmt/core.h>

#include "policy/message/login.hpp"
#include "policy/message/trailers.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/lending.hpp"
#include "policy/routing/references.hpp"
#include "policy/routing/rerun.hpp"

namespace picket {
namespace {

constexpr std::ptrdiff_t most_passes = 8;

std::string_view scheme_of(const Request& request, const Peer& client) {
  const auto& origin = request.route().origin;
  return (origin ? origin->is_tls() : client.is_tls) ? "https" : "http";
}

/// Max-Forwards binds only these two methods.
std::optional<std::uint64_t> hops_left(const RequestHead& head) {
  if (head.method != "OPTIONS" && head.method != "TRACE") {
    return std::nullopt;
  }
  return parse_decimal(head.headers.get("Max-Forwards").value_or(""));
}

/// Joins the lines, since many servers read only one.
void extend_list(Headers& headers, std::string_view name, std::string_view element) {
  std::string list;
  for (const std::string_view value : headers.values(name)) {
    list.append(value).append(", ");
  }
  headers.set(name, list.append(element));
}

[[gnu::always_inline]] inline void append_to_list(Headers& headers, std::string_view name,
                                                  std::string_view element) {
  headers.has(name) ? extend_list(headers, name, element) : headers.add_trusted(name, element);
}

/// What a proxy in front of picket has said about the first hop is kept.
void describe_client(Headers& headers, const Request& request, const Peer& client,
                     std::optional<std::string_view> host) {
  const RequestHead& original = request.head;
  append_to_list(headers, "Via", original.is_http_1_0 ? "1.0 picket" : "1.1 picket");
  append_to_list(headers, "X-Forwarded-For", client.address);
  if (!headers.has("X-Forwarded-Proto")) {
    headers.add_trusted("X-Forwarded-Proto", scheme_of(request, client));
  }
  if (host && !headers.has("X-Forwarded-Host")) {
    headers.add_trusted("X-Forwarded-Host", *host);
  }
}

void place_key(Headers& headers, const Request& request, const Intent& intent) {
  const Route& route = request.route();
  const std::optional<Key>& key = intent.key;
  // A key that came in a header goes on as it was spelled.
  const auto source = route.key_from ? route.key_from->sole_header() : key_header;
  auto as_sent = source ? request.head.headers.get(*source) : std::nullopt;
  if (source && key && route.step) {  // unless it is sent under an earlier request's key
    if (const auto own = Key::from_header(as_sent.value_or("")); !own || *own != *key) {
      as_sent.reset();
      intent.has_spare_key ? headers.remove(*source) : headers.set(*source, key->header_value());
    }
  }
  if (!route.forward_key) {
    headers.remove(key_header);
    return;
  }
  if (!key || intent.is_key_transient) {
    return;
  }
  if (source && iequals(*source, key_header)) {
    headers.remove(key_header);
  }
  headers.set(*route.forward_key, as_sent ? std::string(*as_sent) : key->header_value());
}

}  // namespace

RequestHead upstream_head(const Request& request, const Intent& intent, const Peer& client) {
  const RequestHead& original = request.head;
  const Route& route = request.route();
  const std::string& target = request.place.target.as_sent;
  RequestHead head{.method = original.method,
                   .target = target == "*" ? target : route.upstream.base_path + target};

  Headers& headers = head.headers;
  const auto sent_host = original.headers.get("Host");
  const std::string_view client_host = sent_host.value_or("");
  headers.reserve(original.headers.bytes() + 256);
  headers.add_trusted("Host", route.host == HostRule::preserve && !client_host.empty()
                                  ? client_host
                                  : route.upstream.authority);
  headers.add_all_but("Host", original.headers);
  remove_hop_by_hop(headers);
  headers.remove("Content-Length");
  headers.remove("Trailer");  // a request's trailers are dropped
  if (asks_for_trailers(original) && !request.asks_for_websocket()) {
    headers.add("TE", "trailers");
    headers.add("Connection", "TE");
  }
  headers.remove(access_header);
  headers.remove(heard_header);
  if (!client.awaits_invitation && headers.lists("Expect", "100-continue")) {
    headers.remove("Expect");
  }
  if (const auto hops = hops_left(original)) {
    headers.set("Max-Forwards", std::to_string(*hops - 1));
  }
  describe_client(headers, request, client, sent_host);
  place_key(headers, request, intent);
  request.protocol().adjust(request, headers);
  lend(route, headers);
  return head;
}

RequestHead probe_head(const Route& route, const ProbePlan& plan) {
  // The plan for an origin has an absolute target.
  const Result<Target> target =
      route.origin ? Target::parse(plan.target) : Result<Target>(Target{.as_sent = plan.target});
  RequestHead head{.method = "GET",
                   .target = route.upstream.base_path + target->as_sent,
                   .headers = known(route.probe).headers};
  Headers& headers = head.headers;
  lend(route, headers);
  if (!headers.has("Host")) {
    headers.add("Host", route.origin && route.host == HostRule::preserve
                            ? target->authority
                            : route.upstream.authority);
  }
  if (!headers.has("User-Agent")) {
    headers.add("User-Agent", "picket-probe");
  }
  headers.set("Accept-Encoding", "identity");
  headers.set("Cache-Control", "no-cache");
  return head;
}

void adapt_fields(Headers& fields, const Request& request, const Peer& client) {
  const Headers& asked = request.head.headers;
  const std::string_view first_hop = asked.get("X-Forwarded-Proto").value_or("");
  const Front front{
      iequals(first_hop, "https")
          ? "https"
          : (iequals(first_hop, "http") ? "http" : scheme_of(request, client)),
      asked.get("Host").value_or(""),
      request.carried && request.base.empty() ? request.carried->prefix : request.base};
  lead_to_front(fields, request.route(), front);
}

void adapt_head(ResponseHead& head, const Request& request, const Peer& client) {
  adapt_fields(head.headers, request, client);
  if (head.trailers.size() > 0) {
    adapt_fields(head.trailers, request, client);
  }
  // Without this promise to keep the connection to itself, Windows will not log in through a proxy.
  if (offers_connection_login(head)) {
    head.headers.set("Proxy-Support", "Session-Based-Authentication");
  }
  append_to_list(head.headers, "Via", "1.1 picket");
}

Refusal after_sending(Refusal refusal, const Request& request, const Intent& intent) {
  // An observed request that would have been refused may have no intent.
  const bool may_be_write = intent.is_write || (request.is_observed && request.may_write());
  if (may_be_write && refusal.should_retry) {
    refusal.should_retry = false;
    refusal.advice =
        "The write may have happened, so do not retry before you have checked. With an "
        "idempotency key, picket could tell a retry from a new write.";
  }
  return refusal;
}

std::optional<Checked<Response>> answer_as_last_hop(const RequestHead& head) {
  if (std::ranges::count(head.headers.list("Via"), "1.1 picket") >= most_passes) {
    return Refusal(Code::bad_request, fmt::format("the request has passed picket {} times, so an "
                                                  "upstream must point back at picket",
                                                  most_passes));
  }
  if (hops_left(head) != 0U) {
    return std::nullopt;
  }
  // picket does not echo a TRACE, which could show a page the cookies that were sent for it.
  Response response{.head = {.status = head.method == "OPTIONS" ? 200U : 501U}};
  return response;
}

}  // namespace picket
