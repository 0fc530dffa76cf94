// A route's `refusal`.

#include <nlohmann/json.hpp>

#include "policy/routing/refusal_shape.hpp"
#include "proxy/config/route_settings.hpp"

namespace picket::config {
namespace {

/// The TOML library bounds the depth.
Json json_of_field(const Field& field) {
  Json json;
  switch (field.kind) {
    case Field::Kind::string:
      return field.string;
    case Field::Kind::integer:
      return field.number;
    case Field::Kind::boolean:
      return field.boolean();
    case Field::Kind::array:
      json = Json::array();
      std::ranges::transform(field.elements(), std::back_inserter(json), json_of_field);
      return json;
    case Field::Kind::table:
      json = Json::object();
      for (const Field& member : field.members()) {
        json[member.name] = json_of_field(member);
      }
      return json;
    default:
      field.fail("must be a string, a whole number, true, false, a list or a table");
  }
}

}  // namespace

void read_refusal_shape(Route& route, const Field& table) {
  if (table.is_false()) {
    return;
  }
  table.allow_only({"user_agent", "status", "members"});
  RefusalShape shape;
  if (const Field* const user_agent = table.find("user_agent")) {
    shape.user_agent = user_agent->text();
  }
  if (const Field* const status = table.find("status")) {
    if (status->kind != Field::Kind::integer ||
        (status->number != 200 && status->number / 100 != 4)) {
      status->fail("must be 200, or from 400 to 499");
    }
    shape.status = static_cast<unsigned>(status->number);
  }
  if (const Field* const members = table.find("members")) {
    members->expect(Field::Kind::table, R"(must be a table, like { error = "{code}: {detail}" })");
    shape.members = std::make_shared<const Json>(json_of_field(*members));
  }
  if (shape.status == 200U && !shape.members) {
    table.fail("under status 200 it needs members, by which a client can tell it from a success");
  }
  route.refusal = std::make_shared<const RefusalShape>(std::move(shape));
}

}  // namespace picket::config
