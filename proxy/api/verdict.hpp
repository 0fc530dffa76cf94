#pragma once

#include "policy/state/resolution.hpp"
#include "proxy/api/input.hpp"

namespace picket::api {

enum class Ruled : std::uint8_t { applied, not_applied };

constexpr auto spellings(Ruled /*tag*/) {
  return std::to_array<std::string_view>({"applied", "not_applied"});
}

/// Reads the fields of a verdict on one operation. The command line checks a file's lines with it.
Verdict read_verdict(Input& input, const Caller& caller, OperationId operation);

}  // namespace picket::api
