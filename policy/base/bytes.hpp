#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

namespace picket {

/// A text that is built of many short pieces. Unlike a string, it makes room once for the pieces of
/// one call, and copies a literal in place.
class Bytes {
 public:
  Bytes() = default;
  /// The copy has as much room.
  Bytes(const Bytes& other) {
    reserve(other.capacity_);
    append(other.view());
  }
  Bytes(Bytes&& other) noexcept
      : data_(std::move(other.data_)),
        size_(std::exchange(other.size_, 0)),
        capacity_(std::exchange(other.capacity_, 0)) {}
  Bytes& operator=(Bytes other) noexcept {
    std::swap(data_, other.data_);
    size_ = other.size_;
    capacity_ = other.capacity_;
    return *this;
  }
  ~Bytes() = default;

  std::string_view view() const { return {data_.get(), size_}; }
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }

  /// No piece may lie in this text.
  template <class... Pieces>
  [[gnu::always_inline]] void append(const Pieces&... pieces) {
    const std::size_t size = size_ + (std::string_view(pieces).size() + ...);
    if (size > capacity_) [[unlikely]] {
      reserve(size_ + size);
    }
    char* end = data_.get() + std::exchange(size_, size);
    ((end = std::copy_n(std::string_view(pieces).data(), std::string_view(pieces).size(), end)),
     ...);
  }

  void push_back(char byte) { append(std::string_view(&byte, 1)); }
  void clear() { size_ = 0; }

  [[gnu::noinline]] void reserve(std::size_t capacity) {
    if (capacity > capacity_) {
      auto larger = std::make_unique_for_overwrite<Block>(capacity);
      std::copy_n(data_.get(), size_, larger.get());
      data_ = std::move(larger);
      capacity_ = capacity;
    }
  }

 private:
  using Block = char[];  // NOLINT(modernize-avoid-c-arrays): a vector would zero it

  std::unique_ptr<Block> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace picket
