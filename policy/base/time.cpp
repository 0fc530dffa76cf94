#include "policy/base/time.hpp"

#include <fmt/chrono.h>

namespace picket {
namespace {

std::tm calendar(Time time) {
  return fmt::gmtime(std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count());
}

}  // namespace

std::string format_time(Time time) {
  return fmt::format("{:%FT%T}.{:03}Z", calendar(time), time.time_since_epoch().count() % 1000);
}

std::string format_http_date(Time time) {
  return fmt::format("{:%a, %d %b %Y %T} GMT", calendar(time));
}

}  // namespace picket
