#pragma once

#include <cstdint>
#include <string>

#include "policy/routing/request.hpp"
#include "policy/routing/template.hpp"

namespace picket {

/// Why a template gave no text.
struct Gap {
  enum class Kind : std::uint8_t {
    missing,    // the request has no such part
    doubtful,   // it is empty, repeated, or in a body that cannot be read
    too_large,  // it is in a body too large to look into
  };

  Kind kind;
  std::string cause;

  /// The refusal for a gap in `what`, with `code` unless the body's size is to blame.
  Refusal refusal(Code code, std::string_view what) const;
};

/// What a template's parts are taken from.
struct TemplateInput {
  const Request& request;
  const Place& place;
  const FenceName* fence = nullptr;
  bool percent_encodes = false;  // for a URL, in which values must stay data
};

Result<std::string, Gap> expand(const Template& pattern, const TemplateInput& input);

}  // namespace picket
