#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace picket {

/// The number in up to eight bytes.
std::int64_t from_big_endian(std::string_view bytes);

/// A SHA-256 value.
struct Digest {
  std::array<char, 32> bytes{};

  std::string_view view() const { return {bytes.data(), bytes.size()}; }
  std::string hex() const;

  /// The first 63 bits, for an index.
  std::int64_t brief() const;

  bool operator==(const Digest&) const = default;
};

/// Equality in a time that does not depend on where the two differ.
bool same_secret(const Digest& a, const Digest& b);

class Hasher {
 public:
  Hasher();

  /// Adds bytes that run on from those before.
  Hasher& append(std::string_view bytes);

  /// Adds bytes with their length, so that ("ab", "c") and ("a", "bc") differ.
  Hasher& field(std::string_view bytes);

  /// All that was added, while that is short. Else nothing.
  std::string_view unhashed() const { return {pending_.data(), context_ ? 0 : pending_size_}; }

  /// The digest of all that was added. The hasher then starts afresh.
  Digest finish();

 private:
  void flush(std::string_view more = {});

  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
  // Most pieces are short, and a call of the library costs more than copying them.
  std::array<char, 512> pending_;
  std::size_t pending_size_ = 0;
};

Digest sha256(std::string_view bytes);

}  // namespace picket

template <>
struct std::hash<picket::Digest> {
  std::size_t operator()(const picket::Digest& digest) const noexcept {
    return static_cast<std::size_t>(digest.brief());
  }
};
