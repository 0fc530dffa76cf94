#include "policy/routing/recent_digests.hpp"

#include <bit>
#include <cstring>

#include "policy/base/units.hpp"

namespace picket {
namespace {

constexpr std::size_t recent_bytes = 4 * mib;
constexpr std::size_t largest_recent = 4 * kib;
constexpr std::size_t recent_places = 131'072;

/// The parts of its source follow it.
struct RecentRecord {
  Digest digest;
  std::array<std::size_t, 3> sizes{};
};

std::array<std::size_t, 3> sizes_of(const RecentDigests::Source& source) {
  return {source.key.size(), source.head.size(), source.body.size()};
}

/// A key's two digests lie side by side.
std::size_t place_of(const RecentDigests::Source& source) {
  return (2 * std::hash<std::string_view>{}(source.key) + (source.head.empty() ? 0 : 1)) %
         recent_places;
}

}  // namespace

std::optional<Digest> RecentDigests::find(const Source& source) const {
  const std::size_t start = starts_.empty() ? 0 : starts_[place_of(source)];
  if (start == 0) {
    return std::nullopt;
  }
  std::string_view kept = records_.view().substr(start);
  RecentRecord record;
  std::memcpy(&record, kept.data() - sizeof record, sizeof record);
  if (record.sizes != sizes_of(source)) {
    return std::nullopt;
  }
  for (const std::string_view part : {source.key, source.head, source.body}) {
    if (!kept.starts_with(part)) {
      return std::nullopt;
    }
    kept.remove_prefix(part.size());
  }
  return record.digest;
}

void RecentDigests::keep(const Source& source, const Digest& digest) {
  const auto& [key, head, body] = source;
  if (sizeof(RecentRecord) + key.size() + head.size() + body.size() > largest_recent) {
    return;
  }
  if (records_.size() + largest_recent > records_.capacity()) {
    records_.reserve(recent_bytes);
    records_.clear();
    starts_.assign(recent_places, 0);
  }
  const auto record =
      std::bit_cast<std::array<char, sizeof(RecentRecord)>>(RecentRecord{digest, sizes_of(source)});
  records_.append(std::string_view(record.data(), record.size()));
  starts_[place_of(source)] = static_cast<std::uint32_t>(records_.size());
  records_.append(key, head, body);
}

}  // namespace picket
