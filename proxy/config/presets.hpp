#pragma once

#include "proxy/config/field.hpp"

// A preset is a file of ordinary settings. A webhook's has one [[route]]. A service's has
// [[origin]]s: the first holds the settings and the routes, of which the last takes all that is
// left, and the others name the service's further hosts.
namespace picket::config {

std::vector<std::string_view> preset_names();
/// Its TOML, or an error that lists the names.
Result<std::string_view> preset_text(std::string_view name);

/// Adds to the top-level table the origins of the services that `flag` lists, between commas. An
/// origin that the table has already is given the preset instead.
void add_preset_origins(Field& top, const Field& flag);

/// Replaces each `preset` in the top-level table by the settings and routes that it stands for.
void expand_presets(Field& top);

/// Whether a preset has written this, and not the user.
bool is_from_preset(const Field& field);

}  // namespace picket::config
