#include "policy/request/route.hpp"

#include "policy/base/text.hpp"

namespace picket {
namespace {

bool serves(const Route& route, std::string_view method) {
  // Some servers take "put" for PUT, so no spelling of a method may escape its route.
  return route.methods.empty() || std::ranges::any_of(route.methods, [&](const std::string& each) {
           return iequals(each, method);
         });
}

}  // namespace

std::string_view Route::name() const {
  return path.text().empty() ? std::string_view("defaults") : path.text();
}

std::vector<const Template*> Route::templates() const {
  std::vector<const Template*> all;
  for (const std::optional<Template>* each : {&fence, &key_from, &scope}) {
    if (each->has_value()) {
      all.push_back(&**each);
    }
  }
  return all;
}

std::string_view Place::path() const { return is_verbatim ? target.decoded : target.canonical; }

Place Routes::locate(std::string_view method, Target target) const {
  for (const Route& route : listed) {
    if (!serves(route, method)) {
      continue;
    }
    // An S3 route takes the canonical path as well, or //bucket/object would slip past it.
    auto captures =
        route.protocol == ProtocolName::s3 ? route.path.match(target.decoded) : std::nullopt;
    const bool is_verbatim = captures.has_value();
    if (is_verbatim || (captures = route.path.match(target.canonical))) {
      return {std::move(target), &route, std::move(*captures), is_verbatim};
    }
  }
  return {std::move(target), &defaults, {}, defaults.protocol == ProtocolName::s3};
}

}  // namespace picket
