#include "proxy/config/template_field.hpp"

#include <fmt/core.h>

#include "policy/routing/credential.hpp"
#include "policy/routing/request.hpp"

namespace picket::config {

Template read_template(const Route& route, const Field& field, TemplateUse use) {
  Template parsed = field.accept(Template::parse(field.text()));
  for (const Template::Piece& piece : parsed.pieces) {
    if (piece.source == Template::Source::capture && !route.path.captures(piece.argument)) {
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
    if (use.is_stored && parsed.uses_header(name) &&
        (is_credential_header(name) || iequals(name, access_header))) {
      field.fail(
          fmt::format("the {} header would be stored in clear; only scope may use it", name));
    }
  }
  return parsed;
}

}  // namespace picket::config
