#include "policy/routing/overrides.hpp"

#include <fmt/core.h>

#include "policy/base/percent.hpp"
#include "policy/routing/folders.hpp"

namespace picket {
namespace {

constexpr auto override_headers = std::to_array<std::string_view>(
    {"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override"});

/// PHP reads a dot in a field's name as an underscore, and Slim takes capitals.
constexpr auto method_fields =
    std::to_array<std::string_view>({"_method", ".method", "_METHOD", ".METHOD"});

constexpr auto path_headers = std::to_array<std::string_view>({"X-Original-URL", "X-Rewrite-URL"});

Refusal leads_elsewhere(std::string_view method) {
  return {Code::bad_request,
          fmt::format("the method override {} belongs to another route; send the real method",
                      quote(method))};
}

const Route* route_under(std::string_view method, const Request& request, const Routes& routes) {
  return routes.relocate(request.place, request.head.method, method).route;
}

bool is_guarded(const Route* route) {
  return route->mode == Mode::enforce && (route->is_fenced() || route->key == KeyRule::required ||
                                          route->access == Access::required);
}

/// Whether a write for `other` would get round one of its rules by coming in through `own`.
bool is_stricter(const Route& other, const Route& own) {
  // Behind a route with a condition there may be any other.
  return other.when || own.lends() ||
         (is_guarded(&other) && (own.mode == Mode::observe || other.is_fenced() ||
                                 (other.key == KeyRule::required && own.key != KeyRule::required) ||
                                 other.access > own.access));
}

/// Why a `_method` cannot be ruled out in JSON that picket cannot read. Laxer parsers may read it.
std::optional<Gap> gap_in_json(const Parts& parts) {
  const auto text = parts.text();
  if (!text) {
    return text.error();
  }
  if (!parts.json() && (text->find("_method") != std::string_view::npos ||
                        text->find("\\u00") != std::string_view::npos)) {
    return Gap{Gap::Kind::doubtful, parts.json().error().message};
  }
  return std::nullopt;
}

Result<std::vector<std::string>, Gap> methods_in_body(const Parts& sent) {
  // Rack takes a POST with no media type for a form.
  Headers as_form;
  if (sent.media_type().empty()) {
    as_form = sent.headers();
    as_form.set("Content-Type", form_type);
  }
  const Parts form(as_form, sent.body());
  const Parts& parts = sent.media_type().empty() ? form : sent;
  if (auto gap = is_json_type(parts.media_type()) ? gap_in_json(parts) : std::nullopt) {
    return *gap;
  }
  std::vector<std::string> methods;
  for (const std::string_view name : method_fields) {
    auto values = parts.form_values(name);
    if (!values) {
      return values;
    }
    std::ranges::move(*values, std::back_inserter(methods));
  }
  if (const auto member = is_json_type(parts.media_type()) && parts.json()
                              ? parts.json()->member("_method")
                              : std::nullopt) {
    methods.emplace_back(member->text());
  }
  for (std::string& method : methods) {
    method = std::string(trim(method));
  }
  std::erase_if(methods, [](std::string_view method) { return !is_http_token(method); });
  return methods;
}

bool may_have_method_field(const Request& request) {
  if (!iequals(request.head.method, "POST")) {
    return false;
  }
  const Parts parts(request.head.headers);
  return parts.is_form() || is_json_type(parts.media_type()) || parts.media_type().empty() ||
         parts.has_doubtful_type();
}

std::vector<const Route*> routes_by_body(const Request& request, const Routes& routes) {
  std::vector<const Route*> others;
  const auto lists_methods = [](const Route& route) { return !route.methods.empty(); };
  if (!routes.has(lists_methods) || !may_have_method_field(request)) {
    return others;
  }
  std::vector<std::string_view> methods{"PUT", "PATCH", "DELETE"};
  for (const Route& route : routes.listed) {
    std::ranges::copy_if(route.methods, std::back_inserter(methods),
                         [&](std::string_view method) { return !is_one_of(method, methods); });
  }
  for (const std::string_view method : methods) {
    if (const Route* const route = route_under(method, request, routes);
        route != request.place.route) {
      others.push_back(route);
    }
  }
  return others;
}

const Route* removable_by_body(const Request& request, const Routes& routes) {
  const Route* const route = guarded_below(request.place, routes);
  return route != nullptr && may_have_method_field(request) ? route : nullptr;
}

}  // namespace

bool is_override_header(std::string_view name) { return is_one_of(name, override_headers); }

std::vector<std::string> method_overrides(const Request& request, Spellings which) {
  std::vector<std::string> methods;
  const auto has = [&](auto... names) { return (request.head.headers.has(names) || ...); };
  if (!std::apply(has, override_headers) && request.place.target.query().empty()) {
    return methods;
  }
  for (const std::string_view name : override_headers) {
    for (const std::string_view method : request.head.headers.list(name)) {
      methods.emplace_back(method);
    }
  }
  for (const FormField& field : parse_form(request.place.target.query())) {
    if (field.name == "_method" ||
        (which == Spellings::all && is_one_of(field.name, method_fields))) {
      methods.push_back(field.value.value_or(""));
    }
  }
  return methods;
}

std::vector<std::string> routed_apart(std::span<const std::string> methods, const Routes& routes) {
  std::vector<std::string> kept;
  for (const std::string& method : methods) {
    const auto is_alike = [&](const std::string& other) {
      return !routes.has(
          [&](const Route& route) { return route.serves(method) != route.serves(other); });
    };
    if (std::ranges::none_of(kept, is_alike)) {
      kept.push_back(method);
    }
  }
  return kept;
}

std::optional<std::string_view> header_to_guarded_route(const Request& request,
                                                        const Routes& routes) {
  const RequestHead& head = request.head;
  for (const std::string_view name : path_headers) {
    for (const std::string_view path : head.headers.values(name)) {
      const auto target = Target::parse(path);
      if (target && (is_write(head.method) || request.route().lends()) &&
          target->canonical != request.place.target.canonical) {
        if (const Place other = routes.locate(head.method, Target(*target), nullptr);
            other.gap || request.route().lends() ||
            (other.route != &routes.defaults && is_guarded(other.route))) {
          return name;
        }
      }
    }
  }
  return std::nullopt;
}

std::optional<Refusal> check_overrides(const Request& request, const Routes& routes) {
  for (const std::string& method : routed_apart(method_overrides(request), routes)) {
    if (!is_write(request.head.method)) {
      return Refusal(Code::bad_request, "a read overrides its method; send the real method");
    }
    if (route_under(method, request, routes) != request.place.route) {
      return leads_elsewhere(method);
    }
  }
  if (const auto name = header_to_guarded_route(request, routes)) {
    return Refusal(Code::bad_request,
                   fmt::format("the {} header names another path, which a route guards", *name));
  }
  return std::nullopt;
}

bool may_override_in_body(const Request& request, const Routes& routes) {
  return !routes_by_body(request, routes).empty() || removable_by_body(request, routes) != nullptr;
}

std::optional<Refusal> check_body_overrides(Request& request, const Parts& parts,
                                            const Routes& routes) {
  const std::vector<const Route*> others = routes_by_body(request, routes);
  const Route* const below = removable_by_body(request, routes);
  if (others.empty() && below == nullptr) {
    return std::nullopt;
  }
  const auto methods = methods_in_body(parts);
  const auto removes = [](std::string_view method) { return iequals(method, "DELETE"); };
  if (below != nullptr && methods && std::ranges::any_of(*methods, removes)) {
    request.is_observed = false;
    return refuse_removal_of(*below);
  }
  const auto is_got_round = [&](const Route* other) {
    return is_stricter(*other, request.route());
  };
  if (!methods && std::ranges::any_of(others, is_got_round)) {
    request.is_observed = false;
    return methods.error().refusal(
        Code::bad_request,
        "a _method in this body could lead to another route, and cannot be looked for");
  }
  for (const std::string& method :
       routed_apart(methods ? *methods : std::vector<std::string>(), routes)) {
    if (route_under(method, request, routes) != request.place.route) {
      request.is_observed = request.is_observed && !request.route().lends() &&
                            std::ranges::all_of(others, [](const Route* other) {
                              return other->mode == Mode::observe && !other->when;
                            });
      return leads_elsewhere(method);
    }
  }
  return std::nullopt;
}

}  // namespace picket
