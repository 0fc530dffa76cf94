#pragma once

#include <string>
#include <string_view>

namespace picket {

/// One spelling for each value of a valid JSON number, made without rounding: 1e2, 100.0 and 100
/// all give "100". Values of ordinary size come out without an exponent.
std::string canonical_number(std::string_view number);

}  // namespace picket
