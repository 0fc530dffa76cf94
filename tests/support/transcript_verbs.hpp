#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "policy/routing/intent.hpp"
#include "tests/support/transcript_ledger.hpp"

namespace picket::test::transcript {

/// What follows a line's verb. Each reader takes what it reads, so that a misspelt option is left
/// over and fails the test. A bad value throws.
struct Words {
  std::deque<std::string> plain;
  std::map<std::string, std::string> options;

  /// The next plain word; empty if there is none.
  std::string next();
  std::optional<std::string> option(const std::string& name);
  std::optional<Duration> duration(const std::string& name);
};

/// All that a script has built up.
struct Scene {
  MemoryLedger ledger;
  std::map<std::string, Caller> secrets{{"", {}}};
  Route route;
  ProbePlan probe;  // of each write, if the route has one
  std::map<OperationId, ProbeResult> probes_under_way;
  Routes routes;
  std::map<OperationId, Request> sent;
  Intent last_read;
  Response refused;  // the latest refusal, as its protocol has it
};

/// Carries out a line, and returns what came of it.
using Verb = std::string (*)(Scene& scene, Words& words);

const std::map<std::string_view, Verb>& verbs();
const std::map<std::string_view, Verb>& task_verbs();
const std::map<std::string_view, Verb>& operation_verbs();
const std::map<std::string_view, Verb>& http_verbs();
const std::map<std::string_view, Verb>& local_verbs();
const std::map<std::string_view, Verb>& operator_verbs();

}  // namespace picket::test::transcript
