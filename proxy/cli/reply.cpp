#include "proxy/cli/reply.hpp"

#include <fmt/core.h>

#include "policy/json/exact.hpp"

namespace picket::cli {
namespace {

/// Numbers and users' own JSON stay text, so that they are printed as they came.
Json tree_of(const ExactJson& value) {
  using Kind = ExactJson::Kind;
  if (value.kind() == Kind::string) {
    return value.text();
  }
  const bool is_object = value.kind() == Kind::object;
  if ((!is_object && value.kind() != Kind::array) || value.name() == "payload" ||
      value.name() == "result" || value.name() == "checkpoint") {
    return raw(value.dump());
  }
  Json tree = is_object ? Json::object() : Json::array();
  for (const ExactJson& child : value.children()) {
    (is_object ? tree[child.name()] : tree.emplace_back()) = tree_of(child);
  }
  return tree;
}

}  // namespace

Reply read_reply(const Response& response) {
  Reply reply{.status = response.head.status,
              .code = std::string(response.head.headers.get("Picket-Error").value_or(""))};
  if (const auto json = ExactJson::parse(response.body)) {
    reply.json = tree_of(*json);
  }
  if (reply.status >= 300 || (reply.json.is_null() && !response.body.empty())) {
    reply.problem = reply.code.empty()
                        ? fmt::format("the answer, {}, is not from picket's API", reply.status)
                        : fmt::format("{}: {}", reply.code, text_of(reply.json, "detail"));
    reply.should_retry = reply.status >= 500;
  }
  return reply;
}

const Json& member_of(const Json& object, std::string_view member) {
  static const Json nothing;
  return object.contains(member) ? object.at(member) : nothing;
}

std::string text_of(const Json& object, std::string_view member) {
  const Json& value = member_of(object, member);
  if (value.is_string()) {
    return value.get<std::string>();
  }
  const std::string text = dump(value);
  return text == "null" || text == "[]" ? "" : text;
}

}  // namespace picket::cli
