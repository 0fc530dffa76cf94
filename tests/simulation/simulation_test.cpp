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

void expect_caught(const std::string& arguments, std::initializer_list<std::string> checks) {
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

TEST(PlantedFault, NoDrainIsCaught) {
  expect_caught("--plant no_drain --seeds 40", {"token_fell", "update_lost"});
}

TEST(PlantedFault, NoTokenCheckIsCaught) {
  expect_caught("--plant no_token_check --seeds 20",
                {"stale_admitted", "token_fell", "update_lost"});
}

TEST(PlantedFault, NoRecheckAfterAWaitIsCaught) {
  expect_caught("--plant no_recheck --seeds 60", {"stale_admitted"});
}

TEST(PlantedFault, NoSyncIsCaught) {
  expect_caught("--plant no_sync --seeds 300",
                {"issued_token_fell", "result_forgotten", "key_applied_twice"});
}

TEST(PlantedFault, SendingAfterALongPauseIsCaught) {
  expect_caught("--plant no_heartbeat_check --seeds 200", {"token_fell"});
}

TEST(PlantedFault, GivingUpOnAReportIsCaught) {
  expect_caught("--plant no_second_report --seeds 30", {"work_stalled"});
}

}  // namespace
}  // namespace picket::test
