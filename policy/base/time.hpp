#pragma once

#include <chrono>
#include <string>

namespace picket {

using Duration = std::chrono::milliseconds;

/// A moment on the ledger's clock. The rules never read a clock: they are told the time.
using Time = std::chrono::sys_time<Duration>;

inline constexpr Duration forever = Duration::max();
inline constexpr Time never = Time::max();

/// `start + span`, where `forever` leads to `never`.
constexpr Time after(Time start, Duration span) {
  return span >= never - start ? never : start + span;
}

/// RFC 3339 in UTC: 2030-01-02T03:04:05.678Z.
std::string format_time(Time time);

/// RFC 9110's form: Wed, 02 Jan 2030 03:04:05 GMT.
std::string format_http_date(Time time);

}  // namespace picket
