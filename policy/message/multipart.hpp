#pragma once

#include <string_view>
#include <vector>

#include "policy/base/result.hpp"
#include "policy/message/message.hpp"

namespace picket {

/// One part of a multipart/form-data body. It points into the body.
struct FormPart {
  std::string name;
  std::string_view head;
  std::string_view content;
};

/// The `boundary` of a message's Content-Type; empty if it has none.
std::string_view boundary_of(const Headers& headers);

/// Fails on what servers might split, or name, in different ways.
Result<std::vector<FormPart>> parse_multipart(const Headers& headers, std::string_view body);

}  // namespace picket
