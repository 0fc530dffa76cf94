#include "policy/shares.hpp"

#include <gtest/gtest.h>

#include <string>

namespace picket {
namespace {

/// How many descriptors an upstream with one route ends up with, if it takes all that it may.
std::size_t hoard(std::size_t& free) {
  std::size_t held = 0;
  while (may_take_descriptors({held, held}, free)) {
    ++held;
    --free;
  }
  return held;
}

std::size_t begin_all(ProbesOut& out, const std::string& route) {
  std::size_t count = 0;
  while (out.try_begin(route)) {
    ++count;
  }
  return count;
}

TEST(Shares, EachSickUpstreamLeavesAThirdOfWhatItFound) {
  std::size_t free = 900;
  EXPECT_EQ(hoard(free), 600);
  EXPECT_EQ(hoard(free), 200);
  EXPECT_TRUE(may_take_descriptors({}, free));
}

TEST(Shares, AQuietRouteIsNotBlamedForAnotherOfItsUpstream) {
  EXPECT_FALSE(may_take_descriptors({.of_upstream = 600, .of_route = 600}, 300));
  EXPECT_TRUE(may_take_descriptors({.of_upstream = 600, .of_route = 0}, 300));
  EXPECT_FALSE(may_take_descriptors({.of_upstream = 600, .of_route = 20}, 300));
}

TEST(Shares, NothingIsTakenFromNothing) {
  EXPECT_FALSE(may_take_descriptors({}, 0));
  EXPECT_FALSE(may_take_connection({}, 0));
}

TEST(Shares, AnUpstreamLeavesAFifthOfTheConnections) {
  EXPECT_TRUE(may_take_connection({79, 79}, 21));
  EXPECT_FALSE(may_take_connection({80, 80}, 20));
}

TEST(Shares, ARouteHasEightProbesOutUntilOneEnds) {
  ProbesOut out;
  EXPECT_EQ(begin_all(out, "sick"), 8);
  out.end("sick");
  EXPECT_EQ(begin_all(out, "sick"), 1);
}

TEST(Shares, ADozenRoutesWhoseProbesHangLeaveATurnForAnother) {
  ProbesOut out;
  for (int route = 0; route < 12; ++route) {
    EXPECT_GT(begin_all(out, std::to_string(route)), 0);
  }
  EXPECT_TRUE(out.try_begin("healthy"));
}

TEST(Shares, ProbesAreBoundedHoweverManyRoutesThereAre) {
  ProbesOut out;
  std::size_t total = 0;
  for (int route = 0; route < 100; ++route) {
    total += begin_all(out, std::to_string(route));
  }
  EXPECT_EQ(total, ProbesOut::most);
  EXPECT_TRUE(out.is_full());
}

}  // namespace
}  // namespace picket
