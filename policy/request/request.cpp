#include "policy/request/request.hpp"

#include <array>

namespace picket {

bool is_json_type(std::string_view media_type) {
  return media_type == "application/json" || media_type.ends_with("+json");
}

bool is_write(std::string_view method) {
  constexpr auto reads =
      std::to_array<std::string_view>({"GET", "HEAD", "OPTIONS", "TRACE", "PROPFIND"});
  return std::ranges::count(reads, method) == 0;
}

const Result<Json>& RequestBody::json() const {
  if (!json_) {
    return json_.emplace(Json::parse(bytes_));
  }
  return *json_;
}

Checked<Request> Request::locate(RequestHead& head, const Routes& routes) {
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
  Place place = routes.locate(head.method, std::move(*target));
  return Request{.head = std::move(head), .place = std::move(place)};
}

}  // namespace picket
