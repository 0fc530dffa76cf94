#include "policy/message/aging.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace picket {
namespace {

/// RFC 9111, section 1.2.2.
constexpr std::uint64_t greatest_age = std::uint64_t{1} << 31U;

/// For so long, an answer's Date and rate limits still describe the present. Most releases of the
/// AWS SDKs ignore Age: they set their clock by Date, and their next signature is refused if that
/// is five minutes off.
constexpr Duration present = std::chrono::minutes(1);

void forget_rate_limits(Headers& headers) {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const std::string_view name = headers[index].name;
    if (icontains(name, "RateLimit") || icontains(name, "Rate-Limit")) {
      names.emplace_back(name);
    }
  }
  for (const std::string& name : names) {
    headers.remove(name);
  }
}

}  // namespace

void age_headers(Headers& headers, Duration elapsed) {
  const auto seconds = static_cast<std::uint64_t>(
      std::chrono::floor<std::chrono::seconds>(std::max(elapsed, Duration{})).count());
  const std::uint64_t earlier =
      parse_decimal(trim(cut(headers.get("Age").value_or(""), ',').first)).value_or(0);
  headers.set("Age",
              std::to_string(std::min(std::min(earlier, greatest_age) + seconds, greatest_age)));
  if (const auto delay = parse_decimal(headers.get("Retry-After").value_or(""))) {
    headers.set("Retry-After", std::to_string(*delay - std::min(*delay, seconds)));
  }
  if (elapsed >= present) {
    headers.remove("Date");
    forget_rate_limits(headers);
  }
}

}  // namespace picket
