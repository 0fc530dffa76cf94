#pragma once

#include <string>
#include <vector>

#include "policy/state/operation.hpp"

namespace picket {

/// The operations that a verdict on many would take in, each as it stood when it was listed.
class Preview {
 public:
  /// It only counts any further ones, so a verdict leaves those for the next.
  static constexpr std::size_t most = 250'000;

  /// In any order.
  void add(const Operation& operation);

  /// Ends the adding. The mark differs if an operation has come, gone, changed its state or been
  /// sent again.
  std::string seal();

  /// Whether the sealed preview has the operation as it stands now.
  bool has(const Operation& operation) const;

  std::int64_t count() const { return count_; }

 private:
  struct Entry {
    OperationId id;
    Time sent_at;
    std::uint32_t attempt;
    State state;

    auto operator<=>(const Entry&) const = default;
  };

  static Entry entry_of(const Operation& operation);

  std::vector<Entry> entries_;
  std::int64_t count_ = 0;
};

}  // namespace picket
