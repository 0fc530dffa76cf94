#include "policy/routing/recent_writes.hpp"

#include <bit>
#include <cstring>

#include "policy/base/units.hpp"

namespace picket {
namespace {

constexpr std::size_t recent_bytes = 4 * mib;
constexpr std::size_t largest_recent = 4 * kib;
constexpr std::size_t recent_places = 65'536;

/// The write's head and body follow it.
struct RecentRecord {
  Digest key_hash;
  Digest fingerprint;
  std::size_t head_size = 0;
  std::size_t body_size = 0;
};

std::size_t place_of(const Digest& key_hash) {
  return std::hash<Digest>{}(key_hash) % recent_places;
}

}  // namespace

std::optional<Digest> RecentWrites::find(const Write& write) const {
  const std::size_t start = starts_.empty() ? 0 : starts_[place_of(write.key_hash)];
  if (start == 0) {
    return std::nullopt;
  }
  RecentRecord record;
  const std::string_view rest = records_.view().substr(start);
  std::memcpy(&record, rest.data() - sizeof record, sizeof record);
  const bool is_same = record.key_hash == write.key_hash &&
                       rest.substr(0, record.head_size) == write.head &&
                       rest.substr(record.head_size, record.body_size) == write.body;
  return is_same ? std::optional(record.fingerprint) : std::nullopt;
}

void RecentWrites::keep(const Write& write, const Digest& fingerprint) {
  if (sizeof(RecentRecord) + write.head.size() + write.body.size() > largest_recent) {
    return;
  }
  if (records_.size() + largest_recent > records_.capacity()) {
    records_.reserve(recent_bytes);
    records_.clear();
    starts_.assign(recent_places, 0);
  }
  const auto record = std::bit_cast<std::array<char, sizeof(RecentRecord)>>(
      RecentRecord{write.key_hash, fingerprint, write.head.size(), write.body.size()});
  records_.append(std::string_view(record.data(), record.size()));
  starts_[place_of(write.key_hash)] = static_cast<std::uint32_t>(records_.size());
  records_.append(write.head, write.body);
}

}  // namespace picket
