#include <gmock/gmock.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <string>

namespace picket::test {
namespace {

using testing::HasSubstr;

struct Ending {
  int status = -1;
  std::string output;
};

Ending simulate(const std::string& arguments) {
  Ending ending;
  const std::string command = "'" PICKET_SIMULATE "' " + arguments + " 2>&1";
  if (std::FILE* const pipe = ::popen(command.c_str(), "r")) {
    std::array<char, 4096> buffer{};
    while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), pipe)) {
      ending.output.append(buffer.data(), count);
    }
    const int status = ::pclose(pipe);
    ending.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  return ending;
}

/// Most of these take a few dozen seeds.
void expect_caught(const std::string& plant, std::initializer_list<std::string> checks) {
  std::string arguments = "--seeds 2000 --plant " + plant;
  for (const std::string& check : checks) {
    arguments += " --until " + check;
  }
  const Ending ending = simulate(arguments);
  EXPECT_EQ(ending.status, 1);
  for (const std::string& check : checks) {
    EXPECT_THAT(ending.output, HasSubstr("BREACH " + check));
  }
}

TEST(Simulation, KeepsEachPromiseAndReachesEachRareState) {
  const Ending ending = simulate("--seeds 300");
  EXPECT_EQ(ending.status, 0) << ending.output;
}

TEST(Simulation, FailsIfARareStateIsNeverReached) {
  const Ending ending = simulate("--seeds 1");
  EXPECT_EQ(ending.status, 1);
  EXPECT_THAT(ending.output, HasSubstr("NEVER REACHED"));
}

TEST(Simulation, ASeedReplaysItsRun) {
  for (const std::string seed : {"1", "2", "3", "4"}) {
    const std::string trace = simulate("--replay " + seed).output;
    EXPECT_THAT(trace, HasSubstr("upstream applies"));
    EXPECT_EQ(simulate("--replay " + seed).output, trace);
  }
}

TEST(PlantedFault, NoDrainIsCaught) { expect_caught("no_drain", {"token_fell", "update_lost"}); }

TEST(PlantedFault, NoTokenCheckIsCaught) {
  expect_caught("no_token_check", {"stale_admitted", "token_fell", "update_lost"});
}

TEST(PlantedFault, NoRecheckAfterAWaitIsCaught) { expect_caught("no_recheck", {"stale_admitted"}); }

TEST(PlantedFault, NoSyncIsCaught) {
  expect_caught("no_sync", {"issued_token_fell", "result_forgotten", "key_applied_twice"});
}

TEST(PlantedFault, SendingAfterALongPauseIsCaught) {
  expect_caught("no_heartbeat_check", {"token_fell"});
}

TEST(PlantedFault, GivingUpOnAReportIsCaught) {
  expect_caught("no_second_report", {"work_stalled"});
}

TEST(PlantedFault, NoStepsAreCaught) { expect_caught("no_steps", {"effect_repeated"}); }

TEST(PlantedFault, CompletingInDoubtIsCaught) {
  expect_caught("no_doubt_check", {"effect_lost"});
  expect_caught("no_doubt_on_refusal", {"effect_lost"});
}

TEST(PlantedFault, ATaskThatGoesRoundForEverIsCaught) {
  expect_caught("no_hearing", {"work_stalled"});
  expect_caught("no_block", {"work_stalled"});
}

TEST(PlantedFault, ABlockThatOutlastsItsVerdictIsCaught) {
  expect_caught("no_unblock", {"blocked_after_verdict"});
}

TEST(PlantedFault, ARaiseUnderASharedLockIsCaught) {
  expect_caught("shared_raise", {"stale_admitted", "token_fell"});
}

TEST(PlantedFault, AReportOnADrainingTaskUnderASharedLockIsCaught) {
  expect_caught("shared_report", {"task_left_out", "work_stalled"});
}

TEST(PlantedFault, NoLockOnAKeyIsCaught) { expect_caught("no_key_lock", {"key_applied_twice"}); }

TEST(PlantedFault, ACursorWithNoHorizonIsCaught) {
  expect_caught("no_horizon", {"events_missed", "operations_missed"});
}

TEST(PlantedFault, TokensDrawnBeforeTheLocksAreCaught) {
  expect_caught("early_tokens", {"issued_token_fell"});
}

TEST(PlantedFault, TokensKeptForLaterBatchesAreCaught) {
  expect_caught("cached_tokens", {"issued_token_fell"});
}

}  // namespace
}  // namespace picket::test
