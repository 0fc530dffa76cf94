#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/access.hpp"
#include "policy/routing/route.hpp"

namespace picket {

/// One thing that the rules make of a message, in words. It has no value from the settings that
/// could be a secret.
struct Remark {
  std::string_view topic;
  std::string text;
};

/// What a node with an empty ledger would do with the request, and make of the answer.
std::vector<Remark> explain(const RequestHead& head, std::string_view body,
                            const std::optional<Response>& answer, const Routes& routes,
                            std::span<const Secret> secrets);

}  // namespace picket
