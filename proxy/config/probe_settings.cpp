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

void read_reply(ProbeRule& rule, const Field& field) {
  if (field.kind == Field::Kind::boolean) {
    rule.reply = field.boolean();
    return;
  }
  field.expect(Field::Kind::string, R"(must be true, false or a JSON pointer, like "/0")");
  rule.reply_part = field.accept(JsonPointer::parse(field.text()));
}

}  // namespace

void read_probe(Route& route, const Field& table) {
  if (table.is_false()) {
    return;
  }
  table.allow_only(
      {"get", "headers", "applied_if", "match", "reply", "reply_status", "trust_absence"});
  const auto flag = [&](std::string_view name) {
    return table.find(name) != nullptr && table.require(name).boolean();
  };
  ProbeRule rule{.get = read_target(route, table.require("get")),
                 .applied_if = table.require("applied_if").word<AppliedIf>(),
                 .trust_absence = flag("trust_absence")};
  if (const Field* const reply = table.find("reply")) {
    read_reply(rule, *reply);
  }
  if (const Field* const status = table.find("reply_status")) {
    rule.reply_status = static_cast<unsigned>(status->integer(200, 599));
  }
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
