#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "policy/state/admission.hpp"

namespace picket::test {

/// Where the tests' clocks start.
inline constexpr Time start_time = std::chrono::sys_days(std::chrono::year(2030) / 1 / 2);

/// What admission needs to know of a request. An empty key or fence is none.
struct Write {
  std::string key;
  std::string fence;
  std::int64_t token = 0;
  std::string body = "order";
  std::string credential = "alice";
  bool needs_claim = false;
  bool is_read = false;
};

/// An Applicant, with all that it refers to.
struct Application {
  Application(const Write& write, Route its_route)
      : route(std::move(its_route)),
        intent{.is_write = !write.is_read,
               .token = Token{write.token},
               .identity = {sha256(write.body), sha256(write.credential)}},
        applicant{.route = route,
                  .caller = caller,
                  .intent = intent,
                  .method = write.is_read ? "GET" : "POST",
                  .path = "/orders"} {
    if (!write.fence.empty()) {
      intent.guards.push_back({.fence = {write.fence}, .needs_claim = write.needs_claim});
    }
    if (!write.key.empty()) {
      intent.key = Key{write.key};
      intent.key_hash = sha256(write.key);
    }
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;

  Route route;
  Caller caller;
  Intent intent;
  Applicant applicant;
};

/// "attempt", "replay", "stale replay" or "read".
inline std::string describe(const Admission& admission) {
  if (admission.kind == Admission::Kind::replay) {
    return admission.is_stale ? "stale replay" : "replay";
  }
  return admission.kind == Admission::Kind::attempt ? "attempt" : "read";
}

}  // namespace picket::test
