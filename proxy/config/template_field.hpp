#pragma once

#include "policy/routing/route.hpp"
#include "proxy/config/field.hpp"

namespace picket::config {

/// What a template is for decides what it may hold.
struct TemplateUse {
  bool may_use_fence = false;
  bool is_stored = true;  // in clear, and logged
};

Template read_template(const Route& route, const Field& field, TemplateUse use);

}  // namespace picket::config
