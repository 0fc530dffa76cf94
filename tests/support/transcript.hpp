#pragma once

#include <source_location>
#include <string_view>

namespace picket::test {

/// Runs a script against the rules, on an empty ledger in memory:
///
///     claim t owner=ann  -> token 1
///     after 30s          # a line with no arrow expects "ok"
///     renew t 1          -> lease_ended
///
/// A line is a verb, its words and its `name=value` options, in single quotes if they have spaces.
/// The verbs are in transcript_verbs.cpp, transcript_http.cpp and transcript_operator.cpp. A
/// refusal reads as its code and members, and a wait as "waits 30s, else CODE". The first mismatch
/// ends the script, and is reported at its own line if the script begins on the line of the call.
void expect_transcript(std::string_view script,
                       std::source_location call = std::source_location::current());

}  // namespace picket::test
