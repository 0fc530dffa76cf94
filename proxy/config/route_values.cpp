// The kinds of value that several of a route's settings take.

#include <fmt/core.h>

#include <array>

#include "policy/routing/credential.hpp"
#include "policy/routing/request.hpp"
#include "proxy/config/route_settings.hpp"

namespace picket::config {

unsigned read_status(const Field& field) {
  const std::string text =
      field.kind == Field::Kind::integer ? std::to_string(field.number) : lowercase(field.string);
  const bool is_class = text.ends_with("xx");
  const auto number = parse_decimal(std::string_view(text).substr(0, is_class ? 1 : 3));
  if (text.size() != 3 || !number || text.front() < '2' || text.front() > '5') {
    field.fail(R"(must hold statuses from 200 to 599, or classes like "4xx")");
  }
  return static_cast<unsigned>(*number);
}

Headers read_headers(const Field& table) {
  Headers headers;
  for (const Field& header : table.members()) {
    if (!is_http_token(header.name) || is_hop_by_hop(header.name) ||
        is_one_of(header.name, std::to_array<std::string_view>({"Content-Length", "Expect"}))) {
      header.fail("is not a header that the settings can give");
    }
    if (!is_header_value(header.text())) {
      header.fail("has a line break or another control character");
    }
    headers.add(header.name, header.text());
  }
  return headers;
}

Template read_template(const Route& route, const Field& field, TemplateUse use) {
  Template parsed = field.accept(Template::parse(field.text()));
  for (const Template::Piece& piece : parsed.pieces) {
    if (piece.source == Template::Source::capture && !route.captures(piece.argument)) {
      field.fail(
          route.path.text().empty()
              ? fmt::format("{{{}}} is a path's capture, so it belongs in a route", piece.argument)
              : fmt::format("the path {} captures no {{{}}}", quote(route.path.text()),
                            piece.argument));
    }
    if (piece.source == Template::Source::fence && !use.may_use_fence) {
      field.fail("{fence} can stand only in key_from and in probes");
    }
    const std::string& name = piece.part.name;
    if (use.is_stored && piece.part.source == Part::Source::cookie) {
      field.fail(
          "a cookie would be stored in clear; only scope, credential and conditions may use one");
    }
    if (use.is_stored && piece.uses_header(name) &&
        (is_credential_header(name) || iequals(name, access_header))) {
      field.fail(
          fmt::format("the {} header would be stored in clear; only scope, credential and "
                      "conditions may use it",
                      name));
    }
  }
  return parsed;
}

}  // namespace picket::config
