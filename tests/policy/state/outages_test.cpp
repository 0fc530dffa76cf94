#include "policy/state/outages.hpp"

#include <gtest/gtest.h>

namespace picket::test {
namespace {

Time at_minute(int minute) { return Time{} + std::chrono::minutes(minute); }

Operation unknown_sent_at(std::initializer_list<int> minutes, std::string route = "/a") {
  Operation write{.route = std::move(route)};
  for (const int minute : minutes) {
    write.attempts.push_back({.id = {.started_at = at_minute(minute)}, .state = State::unknown});
  }
  return write;
}

TEST(Outages, EndAtALullUnlessALaterWriteFillsIt) {
  Outages outages;
  for (const int minute : {30, 0, 8, 4, 14}) {
    outages.add(unknown_sent_at({minute}), minute == 8);
  }
  const std::vector<Outage> found = std::move(outages).sorted();
  ASSERT_EQ(found.size(), 3);
  EXPECT_EQ(found[0].period, (Period{at_minute(0), at_minute(8) + Duration{1}}));
  EXPECT_EQ(found[0].writes, 3);
  EXPECT_EQ(found[0].blocked_tasks, 1);
  EXPECT_EQ(found[1].period.since, at_minute(14));
}

TEST(Outages, SpanAllOpenAttemptsAndNoOthers) {
  Operation resent = unknown_sent_at({0, 20, 40});
  resent.attempts[0].state = State::not_applied;
  Outages outages;
  outages.add(resent, false);
  EXPECT_EQ(std::move(outages).sorted().at(0).period,
            (Period{at_minute(20), at_minute(40) + Duration{1}}));
}

TEST(Outages, AreBoundedInNumberAndStillGrow) {
  Outages outages;
  for (std::size_t route = 0; route <= Outages::most; ++route) {
    outages.add(unknown_sent_at({1}, std::to_string(route)), false);
  }
  outages.add(unknown_sent_at({0}, "7"), false);
  const std::vector<Outage> found = std::move(outages).sorted();
  EXPECT_EQ(found.size(), Outages::most);
  EXPECT_EQ(found[0].writes, 2);
}

}  // namespace
}  // namespace picket::test
