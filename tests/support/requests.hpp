#pragma once

#include <string_view>

#include "policy/base/text.hpp"
#include "policy/routing/request.hpp"
#include "tests/support/results.hpp"

namespace picket::test {

/// Reads lines of "Name: value", parted by \n.
inline Headers headers_of(std::string_view lines) {
  Headers headers;
  for (const std::string_view line : split(lines, '\n')) {
    if (const auto [name, value] = cut(line, ':'); !name.empty()) {
      headers.add(name, trim(value));
    }
  }
  return headers;
}

/// A request, short enough for a row of a table.
struct Sample {
  std::string_view method = "POST";
  std::string_view target = "/orders/7";
  std::string_view headers;
  std::string_view body;
};

inline constexpr std::string_view json_body = "Content-Type: application/json";
inline constexpr std::string_view form_body = "Content-Type: application/x-www-form-urlencoded";

inline Checked<Request> locate(const Sample& sample, const Routes& routes) {
  RequestHead head{.method = std::string(sample.method),
                   .target = std::string(sample.target),
                   .headers = headers_of(sample.headers)};
  return Request::locate(head, routes);
}

/// `routes` and the sample's body must outlive the request.
inline Request request_of(const Sample& sample, const Routes& routes) {
  Request request = must(locate(sample, routes));
  const bool is_visible = sample.body.size() <= RequestBody::max_visible;
  request.body = RequestBody(sample.body.size(), is_visible ? sample.body : "");
  return request;
}

inline PathPattern pattern_of(std::string_view text) { return must(PathPattern::parse(text)); }
inline Template template_of(std::string_view text) { return must(Template::parse(text)); }

/// Routes in which `route` serves /orders/{id}.
inline Routes orders_route(Route route = {}) {
  route.path = pattern_of("/orders/{id}");
  return {.listed = {std::move(route)}};
}

}  // namespace picket::test
