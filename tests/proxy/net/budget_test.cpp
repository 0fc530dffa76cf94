#include "proxy/net/budget.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace picket::net {
namespace {

using Amounts = std::vector<std::uint64_t>;

/// Runs `start` on a loop, and that until all that it has spawned has ended.
void on_a_loop(const std::function<void(Loop&)>& start) {
  Loop loop;
  loop.run([&] {
    start(loop);
    loop.stop();
  });
}

/// Notes the amount, or 0 if it gives up, and gives it back.
Async<> take_once(Budget& budget, std::uint64_t amount, Amounts& served, bool is_patient = true,
                  Budget::Turn turn = Budget::Turn::usual) {
  const IsWanted is_wanted = [is_patient] { return is_patient; };
  const Share share = co_await budget.take(amount, is_wanted, turn);
  served.push_back(share.amount());
}

Async<> take_often(Budget& budget, std::uint64_t amount, std::atomic<std::uint64_t>& held) {
  const IsWanted always = [] { return true; };
  for (int round = 0; round < 500; ++round) {
    const Share share = co_await budget.take(amount, always);
    EXPECT_LE(held += amount, budget.capacity());
    co_await EndOfTurn{};
    held -= amount;
  }
}

TEST(Budget, SharesGoBackHoweverTheyAreCutUp) {
  Budget budget(10);
  {
    Share share = budget.try_take(4);
    EXPECT_TRUE(share.add(budget.try_take(3)));
    EXPECT_FALSE(share.add(budget.try_take(2, 2)));
    const Share part = share.split(2);
    share.shrink_to(1);
    EXPECT_EQ(budget.free(), 7);
  }
  EXPECT_EQ(budget.free(), 10);
}

TEST(Budget, WhoeverWantsMoreThanThereIsGetsAllOfIt) {
  Budget budget(10);
  EXPECT_EQ(budget.try_take(1000).amount(), 10);
}

TEST(Budget, WaitersAreServedInOrderButTheUrgentFirst) {
  Budget budget(10);
  Amounts served;
  on_a_loop([&](Loop& loop) {
    const Share held = budget.try_take(5);
    loop.spawn(take_once(budget, 10, served));
    loop.spawn(take_once(budget, 1, served));
    EXPECT_FALSE(budget.try_take(1));
    loop.spawn(take_once(budget, 6, served, true, Budget::Turn::urgent));
  });
  EXPECT_EQ(served, (Amounts{6, 10, 1}));
}

TEST(Budget, OneWhoGivesUpLetsThoseBehindItPass) {
  Budget budget(10);
  const Share held = budget.try_take(5);
  Amounts served;
  on_a_loop([&](Loop& loop) {
    loop.spawn(take_once(budget, 10, served, false));
    loop.spawn(take_once(budget, 1, served));
  });
  EXPECT_EQ(served, (Amounts{0, 1}));
  EXPECT_FALSE(budget.has_waiters());
}

TEST(Budget, ThreadsNeverHoldMoreThanThereIsAndAllAreServed) {
  Budget budget(10);
  std::atomic<std::uint64_t> held = 0;
  {
    std::vector<std::jthread> threads;
    for (const std::uint64_t amount : Amounts{3, 6, 10}) {
      threads.emplace_back([&, amount] {
        on_a_loop([&](Loop& loop) { loop.spawn(take_often(budget, amount, held)); });
      });
    }
  }
  EXPECT_EQ(budget.free(), 10);
}

}  // namespace
}  // namespace picket::net
