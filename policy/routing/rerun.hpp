// What a request says of itself for the rules of steps and of recorded reads.

#pragma once

#include "policy/routing/intent.hpp"

namespace picket {

inline constexpr std::string_view heard_header = "Picket-Heard";
inline constexpr std::size_t most_heard = 1000;

/// Whether it is a write of a step, or a read to record, if its token turns out to be a claim's.
bool has_step(const Request& request, const Intent& intent);
bool is_recorded(const Request& request, const Intent& intent);

/// Reads Picket-Heard.
std::optional<Refusal> read_heard(const Request& request, Intent& intent);

// Each of these two needs the whole body.

/// `credential` is the text by which the sender is known.
std::optional<Refusal> read_step(const Request& request, const Parts& parts,
                                 std::string_view credential, Intent& intent);
std::optional<Refusal> name_recorded_read(const Request& request, const Parts& parts,
                                          Intent& intent);

}  // namespace picket
