#include "proxy/config/template_field.hpp"

#include <fmt/core.h>

#include "policy/routing/credential.hpp"
#include "policy/routing/request.hpp"

namespace picket::config {

Template read_template(const Route& route, const Field& field, TemplateUse use) {
  Template parsed = field.accept(Template::parse(field.text()));
  for (const Template::Part& part : parsed.parts) {
    if (part.source == Template::Source::capture && !route.path.captures(part.argument)) {
      field.fail(
          route.path.text().empty()
              ? fmt::format("{{{}}} is a path's capture, so it belongs in a route", part.argument)
              : fmt::format("the path {} captures no {{{}}}", quote(route.path.text()),
                            part.argument));
    }
    if (part.source == Template::Source::fence && !use.may_use_fence) {
      field.fail("{fence} can stand only in key_from and in probes");
    }
    if (part.source == Template::Source::header && use.is_stored &&
        (is_credential_header(part.argument) || iequals(part.argument, access_header))) {
      field.fail(fmt::format("the {} header would be stored in clear; only scope may use it",
                             part.argument));
    }
  }
  return parsed;
}

}  // namespace picket::config
