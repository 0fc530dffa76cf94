// Labels let a rule find a few of a task's operations, however many it has. They follow from the
// operations, as holds do. How they are named is part of the ledger's format.

#pragma once

#include <span>
#include <vector>

#include "policy/state/ruling.hpp"

namespace picket {

struct Label {
  Topic group{};  // a task or a key. Whoever searches a group has that locked
  std::uint64_t name = 0;
  std::int64_t rank = 0;
  OperationId operation = OperationId::none;

  auto operator<=>(const Label&) const = default;
};

/// Sorted.
std::vector<Label> labels_of(const Operation& operation);

struct LabelSearch {
  enum class Kind : std::uint8_t {
    oldest_below,  // the rank
    newest_at,     // the rank
  };

  Topic group{};
  std::uint64_t name = 0;
  Kind kind = Kind::oldest_below;
  std::int64_t rank = 0;
  OperationId after = OperationId::none;
  std::size_t limit = 1;

  /// But for its limit.
  bool finds(const Label& label) const;

  auto operator<=>(const LabelSearch&) const = default;
};

/// A rule's way to the ledger's operations. The ledger first runs the rule to learn what it will
/// ask for, and gives it nothing or only a part then.
class Lookup {
 public:
  virtual ~Lookup() = default;

  virtual std::span<const OperationId> find(const LabelSearch& search) = 0;
  virtual const Operation* operation(OperationId id) = 0;

  /// Those that it finds, and that still have such a label.
  std::vector<const Operation*> operations(const LabelSearch& search);
  const Operation* first(const LabelSearch& search);
};

// The searches.

/// The write that has this further key.
LabelSearch with_alias(const Digest& key_hash);
LabelSearch writes_of_step(const Fence& task, std::uint64_t step, std::size_t limit);
/// Those of them that the latest claim has not heard of.
LabelSearch unheard_writes(const Fence& task, std::uint64_t step, std::size_t limit);
LabelSearch identical_writes(const Fence& task, std::uint64_t step, const Digest& fingerprint,
                             std::size_t limit);
/// Of the identical requests that had no effect, as they were redirected.
LabelSearch last_redirected(const Fence& task, std::uint64_t step, const Digest& fingerprint);

// These two find no write that is older than all the task's reads.
LabelSearch last_write(const Fence& task);
LabelSearch last_heard_write(const Fence& task);

/// Of the answers to a read, the last that the latest claim has had, and the first that it has not.
LabelSearch last_answer_had(const Fence& task, std::uint64_t read);
LabelSearch next_answer(const Fence& task, std::uint64_t read, OperationId after);
LabelSearch reads_before_round(const Fence& task, std::int64_t round, OperationId after,
                               std::size_t limit);

}  // namespace picket
