#include "policy/routing/refusal_shape.hpp"

#include <nlohmann/json.hpp>

#include "policy/base/wildcard.hpp"
#include "policy/protocols/protocol.hpp"

namespace picket {
namespace {

std::string with_refusal(std::string_view text, const Refusal& refusal) {
  constexpr std::string_view code = "{code}";
  constexpr std::string_view detail = "{detail}";
  std::string filled;
  while (!text.empty()) {
    std::string_view taken = text.substr(0, 1);
    if (text.starts_with(code)) {
      filled += info(refusal.code).name;
      taken = code;
    } else if (text.starts_with(detail)) {
      filled += refusal.detail();
      taken = detail;
    } else {
      filled += taken;
    }
    text.remove_prefix(taken.size());
  }
  return filled;
}

/// It goes as deep as the settings do.
void fill_with_refusal(Json& value, const Refusal& refusal) {
  if (value.is_string()) {
    value = with_refusal(value.get_ref<const std::string&>(), refusal);
  } else if (value.is_structured()) {
    for (Json& each : value) {
      fill_with_refusal(each, refusal);
    }
  }
}

}  // namespace

Response refusal_for(const Request& request, const Refusal& refusal) {
  Response response = request.protocol().refusal(request, refusal);
  const RefusalShape* const shape = request.route().refusal.get();
  if (shape == nullptr ||
      !matches_wildcards(shape->user_agent, request.head.headers.get("User-Agent").value_or(""))) {
    return response;
  }
  Json body = Json::parse(response.body, nullptr, false);
  if (!body.is_object()) {
    return response;
  }
  if (shape->status && !refusal.should_retry) {
    response.head.status = *shape->status;
  }
  if (shape->members) {
    Json added = *shape->members;
    fill_with_refusal(added, refusal);
    body.update(added);
    response.body = dump(body) + '\n';
    response.head.headers.set("Content-Type", "application/json; charset=utf-8");
  }
  return response;
}

}  // namespace picket
