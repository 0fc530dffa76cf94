#include "proxy/telemetry/request_log.hpp"

#include "policy/base/text.hpp"

namespace picket::telemetry {

std::string_view trace_id_of(std::string_view traceparent) {
  const auto [version, rest] = cut(traceparent, '-');
  const std::string_view id = cut(rest, '-').first;
  const bool is_valid = version.size() == 2 && id.size() == 32 &&
                        id.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return is_valid ? id : std::string_view();
}

}  // namespace picket::telemetry
