#include "proxy/gateway/recording.hpp"

#include <fmt/core.h>

#include "policy/state/outcome.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::gateway {
namespace {

constexpr std::uint64_t least_charged = 64 * kib;
constexpr std::uint64_t most_loaded = 32 * mib;

}  // namespace

void Recording::append(std::string_view bytes) {
  size_ += bytes.size();
  if (is_wanted_ && size_ > max_bytes_) {
    is_wanted_ = false;
    body_.clear();
  }
  if (const auto error = is_wanted_ && !is_observed_ ? body_.append(bytes) : std::nullopt) {
    give_up(*error);
  }
}

void Recording::give_up(const Error& error) {
  telemetry::log_message(fmt::format("the answer to {} cannot be kept for replays: {}",
                                     to_string(operation_), error.message));
  is_wanted_ = false;
  body_.clear();
}

bool Recording::can_load() const {
  return body_.size() <= least_charged || loaded_bytes_ < most_loaded;
}

std::shared_ptr<const Response> Recording::load(ResponseHead head) {
  if (!is_wanted_) {
    return nullptr;
  }
  if (is_observed_) {
    head = {.status = head.status};  // enough to say that a retry would be replayed
  }
  if (body_.size() > least_charged) {
    loaded_bytes_ += charge_ = body_.size();
  }
  Response response{recorded_head(std::move(head)), std::string(body_.size(), '\0')};
  if (!body_.read(0, response.body)) {
    give_up({"cannot read a spool file: " + net::last_error()});
    return nullptr;
  }
  body_.clear();
  return std::make_shared<const Response>(std::move(response));
}

void Recording::clear() {
  body_.clear();
  loaded_bytes_ -= std::exchange(charge_, 0);
}

}  // namespace picket::gateway
