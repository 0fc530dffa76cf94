#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "policy/message/message.hpp"
#include "policy/refusal.hpp"
#include "policy/state/event.hpp"
#include "policy/state/fence.hpp"
#include "policy/state/operation.hpp"

// The shape that all rules about the ledger's state share. A rule is a pure function from rows, a
// request and a Context to a Ruling. The ledger stores the ruling's changes, commits, and only then
// lets anyone hear the decision.

namespace picket {

/// For each ledger-wide sequence, the value before its next. The ledger advances them as it stores
/// the rows that use their next values, and may leave gaps.
struct Counters {
  Token token = Token::none;
  OperationId operation = OperationId::none;
  std::int64_t task = 0;
  std::int64_t event = 0;
  NodeId node = NodeId::none;

  bool operator==(const Counters&) const = default;
};

struct Context {
  Time now;
  NodeId node = NodeId::none;
  Counters last;
  Duration keep_finished{};  // how long a finished task keeps its payload and result
  Time paused_until;         // after a restore, nothing new starts before this
};

/// Something that can change. It is a hash: a collision only wakes a waiter needlessly, or makes
/// two nodes take turns.
enum class Topic : std::uint64_t {};

Topic topic_of(const FenceName& fence);
Topic topic_of(OperationId operation);
Topic topic_of(const Digest& key);
Topic topic_of_pool(std::string_view pool);

/// A name for those who wait for the topic on the same terms.
Topic line_of(Topic topic, std::string_view terms);

/// "Ask again when this has changed, or at `until`." A waiter holds nothing.
struct Wait {
  Topic topic{};
  Time until = never;
  Refusal otherwise;  // the answer if patience runs out first
  /// What holds the first of a line back holds all of it back, so only the first need watch.
  Topic line = topic;
  std::optional<Topic> own_topic;  // what it watches wherever it stands in the line
};

template <class T>
using Decision = std::variant<T, Refusal, Wait>;

/// The decision of a rule that has nothing more to say than "yes".
struct Done {};

struct KeptResponse {
  OperationId operation;
  std::shared_ptr<const Response> response;
};

struct KeptReceipt {
  Digest key;
  Time until;
  Receipt receipt;
};

/// A task's payload, result and checkpoint are kept apart from it, as they can be large.
struct TextChange {
  enum class Kind : std::uint8_t { payload, result, checkpoint, no_result, no_texts };

  FenceName task;
  Kind kind{};
  std::string text;
};

struct Applicant;

/// All that a rule can write. Holds and findings follow from the operations.
struct Changes {
  std::vector<Fence> fences;
  std::vector<Operation> operations;
  std::vector<Event> events;
  std::vector<KeptResponse> responses;
  std::vector<FenceName> forgotten_fences;
  std::vector<OperationId> forgotten_operations;
  std::vector<TextChange> texts;
  std::vector<KeptReceipt> receipts;
  std::vector<Digest> forgotten_receipts;
  const Applicant* admitted = nullptr;  // whose attempt is in the last of the operations
  bool pauses = false;                  // nothing new may start until lost attempts have settled
  bool shreds = false;  // the answers that it drops must be overwritten, whatever that costs
};

/// A refusal or a wait can come with changes too: a higher token raises its fence at once.
template <class T>
struct Ruling {
  Decision<T> decision;
  Changes changes;
};

}  // namespace picket
