// What is kept so that a task's next run can be compared with its earlier ones. steps.hpp and
// reads.hpp have the rules.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policy/names.hpp"
#include "policy/routing/identity.hpp"

namespace picket {

/// A further key of a write, with the request that it came with.
struct Alias {
  Digest key_hash;
  Identity identity;

  bool operator==(const Alias&) const = default;
};

/// The part of an operation that makes it a write of a step. Its task is its first fence.
struct StepWrite {
  std::string text;
  std::uint64_t name = 0;  // of the task, the origin, the scope and the text
  Digest credential;
  std::string request;  // the start of each, for as long as an answer is kept
  std::string response;
  std::int64_t round = 0;
  bool is_carried_over = false;  // into that round, where it counts only if it was ever unknown
  Token had_by = Token::none;    // the latest claim that has had its result, or waits for that
  Token said_by = Token::none;   // the latest that has said that it has heard of it
  std::vector<Alias> aliases;

  void drop_briefs() { request = response = ""; }
  bool operator==(const StepWrite&) const = default;
};

/// The part of an unlisted operation that makes its response the answer to a task's read.
struct RecordedRead {
  std::uint64_t name = 0;  // of the task, the origin, the scope and the request
  std::int64_t round = 0;
  Token had_by = Token::none;

  bool operator==(const RecordedRead&) const = default;
};

/// A write of a step that is unknown, or in flight with nobody waiting for it.
struct LooseWrite {
  OperationId operation = OperationId::none;
  Token said_by = Token::none;

  bool operator==(const LooseWrite&) const = default;
};

/// A task's own part. What was done in an earlier round is forgotten.
struct TaskMemory {
  std::int64_t steps_round = 0;
  std::int64_t reads_round = 0;
  bool has_reads = false;  // or has ever had any
  std::vector<LooseWrite> loose;
};

}  // namespace picket
