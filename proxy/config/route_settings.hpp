#pragma once

#include "policy/routing/route.hpp"
#include "proxy/config/field.hpp"

namespace picket::config {

/// Reads `upstream`, [defaults], each [[route]] and each [[origin]] from the top-level table.
Routes read_routes(const Field& top);
/// The table of each route that `read_routes` has given, by its id.
std::vector<const Field*> route_tables(const Field& top);

std::vector<Routes> read_origins(const Field& list, const Field& defaults);

/// All that a route takes but its path and its methods, and `others`.
std::vector<std::string_view> route_setting_names(std::initializer_list<std::string_view> others);
/// Fails on a member that [defaults] cannot have.
void check_names_in_defaults(const Field& defaults);
void read_route_settings(const Field& table, Route& route);
/// Reads a listed route into `route`. `inherited` has the settings that `table` may override.
Route read_route(const Field& table, const Field& inherited, Route route = {});

/// What a template is for decides what it may hold.
struct TemplateUse {
  bool may_use_fence = false;
  bool is_stored = true;  // in clear, and logged
};

Template read_template(const Route& route, const Field& field, TemplateUse use);

/// A status, or a class of them, as StatusSet has it.
unsigned read_status(const Field& field);

/// Headers that picket is to send. Their values may be secrets, so no message repeats one.
Headers read_headers(const Field& table);

/// These read a route's `when`, and its [[route.outcome]].
void read_when(Route& route, const Field& field);
void read_outcomes(Route& route, const Field& list);

/// `false` takes back what [defaults] has set.
void read_refusal_shape(Route& route, const Field& table);

/// Reads [route.probe]. `false` takes back what [defaults] has set.
void read_probe(Route& route, const Field& table);

}  // namespace picket::config
