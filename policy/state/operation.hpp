#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/digest.hpp"
#include "policy/base/time.hpp"
#include "policy/message/excerpt.hpp"
#include "policy/message/message.hpp"
#include "policy/names.hpp"
#include "policy/routing/identity.hpp"
#include "policy/state/memory.hpp"
#include "policy/state/probe.hpp"

namespace picket {

/// The state of an attempt, or of an operation.
enum class State : std::uint8_t { in_flight, completed, not_applied, unknown };

constexpr auto spellings(State /*tag*/) {
  return std::to_array<std::string_view>({"in_flight", "completed", "not_applied", "unknown"});
}

/// One run of one picket process.
enum class NodeId : std::int64_t { none = 0 };

/// Tells an attempt from all others of its operation, even from one whose record was lost.
struct AttemptId {
  std::uint32_t number = 0;
  NodeId node = NodeId::none;
  Time started_at;

  bool operator==(const AttemptId&) const = default;
};

/// One sending of an operation to the upstream.
struct Attempt {
  AttemptId id;
  Token token = Token::none;
  std::vector<FenceName> fences;
  Duration settle{};
  State state = State::in_flight;
  Time ended_at;
  bool is_reported = false;  // its own node has said how it ended
  unsigned status = 0;       // 0 without an answer
  std::string cause;         // why there is no whole answer

  bool is_open() const { return state == State::in_flight || state == State::unknown; }

  /// Until when an open attempt holds back higher tokens.
  Time holds_until() const { return state == State::unknown ? after(ended_at, settle) : never; }
};

/// How an operator or a probe settled what happened.
struct Resolution {
  bool is_applied = false;
  bool is_by_probe = false;
  Time at;
  std::string by;
  std::string note;
};

/// What an answer leads to, beside its state.
enum class Sequel : std::uint8_t {
  none,
  redirect,    // the client sends the request elsewhere, under the same key
  next_round,  // it sends the request again, with what the server has asked for
  same_round,  // it sends the request again as it was
  pending,     // the server has taken the work on, and is still doing it
};

/// An answer on the way to a key's result. A repeat of its request gets it again.
struct Detour {
  Sequel sequel = Sequel::redirect;  // or next_round
  Identity identity;
  Digest round;
  Time at;
  std::optional<Response> response;  // unless it was too large to keep

  bool operator==(const Detour& other) const {
    return at == other.at && identity == other.identity && round == other.round;
  }
};

/// A write that has a key or stands behind a fence, as recorded. It carries the route's terms with
/// it, so a later change of configuration cannot shorten a promise that was made.
struct Operation {
  OperationId id = OperationId::none;
  std::optional<Key> key;
  Digest key_hash;
  Identity identity;
  std::string method;
  std::string path;
  std::string route;
  std::string key_scheme;
  bool is_observed = false;  // it is in no list: a shadow of a write, or a recorded read
  Time created_at;
  Duration keep_response{};
  Duration keep_key{};
  std::vector<Attempt> attempts;  // never empty
  std::optional<Time> completed_at;
  unsigned status = 0;  // of the answer that completed it, else of the latest
  bool has_response = false;
  std::string doubt;  // why its outcome first became unknown, if it ever has
  std::optional<Probe> probe;
  std::optional<Resolution> resolution;
  Version version = Version::first;  // of its identity
  Hints hints;
  bool keeps_small_answer = false;  // as long as the key
  bool is_pending = false;          // its attempt stays open, though its answer has completed it
  std::optional<Digest> call;       // by which other requests can refer to it
  bool is_cancelled = false;        // its client has told the server so
  std::vector<Detour> detours;
  std::uint64_t route_mark = 0;    // tells its route, or its probe's, from others with that name
  std::optional<Excerpt> request;  // until its outcome is known
  // These two are for doubt.hpp.
  std::uint32_t overdue_attempt = 0;  // the latest whose client was told before it had ended
  std::vector<FenceName> doubters;    // tasks that must hear of its end, whatever its fences
  std::string origin;                 // these three are as in its Intent
  std::optional<Digest> scope_hash;
  bool has_spare_key = false;
  std::string probe_route;     // whose probe it has, if that is not `route`
  bool predates_loss = false;  // it was open, with no probe, when the ledger lost commits
  std::optional<StepWrite> step;
  std::optional<RecordedRead> read;
  bool follows_reads = false;  // its task had recorded some, on which it may rest

  State state() const;
  bool has_attempt(State wanted) const;

  /// Whether its call has had rounds, but no final answer.
  bool has_rounds() const;

  /// The redirect with which its own request was answered, if that is kept.
  const Detour* own_redirect() const;

  /// The first of its fences.
  const FenceName* fence() const;

  /// Whether any attempt has had this fence.
  bool is_behind(const FenceName& name) const;
};

/// What the node that sends an attempt needs in order to report its end.
struct Ticket {
  OperationId operation = OperationId::none;
  AttemptId attempt;
};

/// An open attempt, seen from one of its fences.
struct Hold {
  FenceName fence;
  Time until;
  OperationId operation = OperationId::none;
  Token token = Token::none;

  /// Whether it holds back all that `other` does, on the same fence.
  bool covers(const Hold& other) const { return token <= other.token && until >= other.until; }

  auto operator<=>(const Hold&) const = default;
};

/// An operation that awaits its result holds this name, which no fence can have.
inline FenceName name_of_call(const Digest& call) {
  return {
      "\x01"
      "call/" +
      call.hex()};
}

/// The operation's holds, settled ones too, sorted and without repeats.
std::vector<Hold> holds_of(const Operation& operation);

}  // namespace picket
