#pragma once

#include "policy/routing/route.hpp"
#include "proxy/config/field.hpp"

namespace picket::config {

/// Reads `upstream`, [defaults] and each [[route]] from the file's top-level table.
Routes read_routes(const Field& top);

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

/// Reads [route.probe]. `false` takes back what [defaults] has set.
void read_probe(Route& route, const Field& table);

}  // namespace picket::config
