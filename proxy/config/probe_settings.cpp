
#include <algorithm>

#include "proxy/config/route_settings.hpp"

namespace picket::config {
namespace {

Template read_target(const Route& route, const Field& field) {
  Template target = read_template(route, field, {.may_use_fence = true});
  const bool is_fit = std::ranges::all_of(target.pieces, [](const Template::Piece& piece) {
    return piece.source != Template::Source::text ||
           std::ranges::all_of(piece.argument,
                               [](char c) { return c > ' ' && c < '\x7f' && c != '#'; });
  });
  if (!is_fit || !(target.text.starts_with('/') || target.text.starts_with("{path}"))) {
    field.fail(
        R"(must be a percent-encoded path on the route's upstream, like "/orders?ref={json:/ref}")");
  }
  return target;
}

Headers read_headers(const Field& table) {
  Headers headers;
  for (const Field& header : table.members()) {
    if (!is_http_token(header.name) || is_hop_by_hop(header.name) ||
        iequals(header.name, "Content-Length")) {
      header.fail("is not a header that a probe can send");
    }
    if (!is_header_value(header.text())) {
      header.fail("has a line break or another control character");
    }
    headers.add(header.name, header.text());
  }
  return headers;
}

ProbeRule::Match read_match(const Route& route, Field field) {
  if (field.kind == Field::Kind::integer) {
    field.string = std::to_string(field.number);
    field.kind = Field::Kind::string;
  } else if (field.kind == Field::Kind::boolean) {
    field.string = field.boolean() ? "true" : "false";
    field.kind = Field::Kind::string;
  }
  return {field.accept(JsonPointer::parse(field.name)),
          read_template(route, field, {.may_use_fence = true})};
}

}  // namespace

void read_probe(Route& route, const Field& table) {
  if (table.is_false()) {
    return;
  }
  table.allow_only({"get", "headers", "applied_if", "match", "reply", "trust_absence"});
  const auto flag = [&](std::string_view name) {
    return table.find(name) != nullptr && table.require(name).boolean();
  };
  ProbeRule rule{.get = read_target(route, table.require("get")),
                 .applied_if = table.require("applied_if").word<AppliedIf>(),
                 .reply = flag("reply"),
                 .trust_absence = flag("trust_absence")};
  if (const Field* const headers = table.find("headers")) {
    rule.headers = read_headers(*headers);
  }
  if (const Field* const match = table.find("match")) {
    for (const Field& each : match->members()) {
      rule.match.push_back(read_match(route, each));
    }
  }
  if (rule.match.empty() == (rule.applied_if == AppliedIf::match)) {
    table.require("applied_if")
        .fail(R"("match" needs a match table with a pointer in it, and the others take none)");
  }
  route.probe = std::move(rule);
}

}  // namespace picket::config
