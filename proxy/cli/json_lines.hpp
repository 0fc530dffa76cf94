#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "policy/json/exact.hpp"

namespace picket::cli {

/// Keeps what it needs of a line's object, or says what is wrong with it. Lines count from 1.
using LineTaker =
    std::function<std::optional<std::string>(const ExactJson& object, std::size_t line)>;

/// Reads a whole JSON Lines file, or standard input for "-": one object a line, of at most 1 MiB.
/// A byte-order mark, CRLF, blank lines and a missing last newline make no difference. Throws
/// UsageError with "FILE:LINE: what is wrong" at the first bad line, so apply nothing before it
/// has returned.
void read_json_lines(const std::string& path, const LineTaker& take);

/// Whether there is nothing but white space, after a byte-order mark if any.
bool is_blank(std::string_view text);

/// "FILE:LINE", for a message.
std::string name_line(const std::string& path, std::size_t line);

}  // namespace picket::cli
