#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <vector>

namespace picket::ledger::sqlite {

/// A Bloom filter of keys' hashes, with four bits of one word for each. It never forgets one. When
/// it is full it errs on about 2% of others. One thread adds, and any may ask.
class KeyFilter {
 public:
  explicit KeyFilter(std::size_t keys)
      : words_(std::min(keys * bits_for_each / 64 + 1, most_words)), room_(keys) {}

  void add(std::int64_t hash) {
    std::atomic<std::uint64_t>& word = words_[index_of(hash)];
    word.store(word.load(std::memory_order_relaxed) | bits_of(hash), std::memory_order_relaxed);
    room_ -= room_ > 0 ? 1 : 0;
  }

  bool may_have(std::int64_t hash) const {
    return (~words_[index_of(hash)].load(std::memory_order_relaxed) & bits_of(hash)) == 0;
  }

  bool is_full() const { return room_ == 0; }

 private:
  static constexpr std::size_t bits_for_each = 10;
  static constexpr std::size_t most_words = 2U << 20U;  // 16 MiB; with more keys it errs more often

  /// A hash has 63 bits. Sorted hashes fill the words in their order.
  std::size_t index_of(std::int64_t hash) const {
    return (static_cast<std::uint64_t>(hash) >> 31U & 0xffffffffU) * words_.size() >> 32U;
  }

  static std::uint64_t bits_of(std::int64_t hash) {
    std::uint64_t bits = 0;
    for (const unsigned shift : {0U, 6U, 12U, 18U}) {
      bits |= std::uint64_t{1} << (static_cast<std::uint64_t>(hash) >> shift & 63U);
    }
    return bits;
  }

  std::vector<std::atomic<std::uint64_t>> words_;
  std::size_t room_;
};

}  // namespace picket::ledger::sqlite
