#pragma once

#include <string>
#include <vector>

#include "policy/routing/route.hpp"

namespace picket {

/// A setting that is likely to protect less than its writer thinks.
struct Slip {
  const Route* route;
  std::string_view setting;
  std::string problem;
  bool may_be_meant = true;          // else it is an error
  const Route* hidden_by = nullptr;  // an earlier one that takes all its requests
};

std::vector<Slip> find_slips(const Routes& routes);

}  // namespace picket
