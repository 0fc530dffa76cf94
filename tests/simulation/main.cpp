// Runs many seeds on all cores and sums them up, or replays one. See README.md.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <csignal>
#include <ctime>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "policy/base/text.hpp"
#include "tests/simulation/run.hpp"
#include "tests/support/temp_folder.hpp"

namespace picket::simulation {
namespace {

constexpr std::string_view usage =
    "usage: simulate [--seeds COUNT] [--from SEED] [--threads COUNT] [--plant FAULT]\n"
    "                [--until CHECK]...\n"
    "       simulate --replay SEED [--plant FAULT]\n";

struct Options {
  std::uint64_t seeds = 1000;
  std::uint64_t from = 1;
  std::uint64_t threads = std::max(1U, std::thread::hardware_concurrency());
  std::uint64_t replay = 0;
  Plant plant = Plant::none;
  std::vector<std::string> until;  // it takes no further seed once all these checks have failed
};

std::optional<Options> parse(std::span<char*> arguments) {
  Options options;
  const std::map<std::string_view, std::uint64_t*> numbers{{"--seeds", &options.seeds},
                                                           {"--from", &options.from},
                                                           {"--threads", &options.threads},
                                                           {"--replay", &options.replay}};
  constexpr auto plants = spellings(Plant{});
  for (; arguments.size() >= 2; arguments = arguments.subspan(2)) {
    const std::string_view flag = arguments[0];
    const std::string_view value = arguments[1];
    const auto* const plant = std::ranges::find(plants, value);
    const std::uint64_t number = parse_decimal(value).value_or(0);
    if (flag == "--plant" && plant != plants.end()) {
      options.plant = static_cast<Plant>(plant - plants.begin());
    } else if (flag == "--until") {
      options.until.emplace_back(value);
    } else if (numbers.contains(flag) && number > 0) {
      *numbers.at(flag) = number;
    } else {
      return std::nullopt;
    }
  }
  return arguments.empty() ? std::optional(options) : std::nullopt;
}

/// A broken invariant aborts, and its seed must not be lost with the process.
void name_seed(int signal) {
  std::array<char, 48> line{"died in seed "};
  char* const end = std::to_chars(&line[13], &line.back(), current_seed).ptr;
  *end = '\n';
  [[maybe_unused]] const auto written =
      ::write(STDERR_FILENO, line.data(), static_cast<std::size_t>(end + 1 - line.data()));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

class Summary {
 public:
  void add(std::uint64_t seed, const Outcome& outcome) {
    const std::scoped_lock lock(mutex_);
    ++seeds_;
    for (std::size_t state = 0; state < reached_.size(); ++state) {
      reached_[state] += outcome.has_reached[state] ? 1U : 0U;
    }
    for (const auto& [check, detail] : outcome.breaches) {
      Breach& breach = breaches_[check];
      if (breach.seeds++ == 0 || seed < breach.first_seed) {
        breach.first_seed = seed;
        breach.detail = detail;
      }
    }
  }

  bool has_breaches_of(const std::vector<std::string>& checks) {
    const std::scoped_lock lock(mutex_);
    return !checks.empty() &&
           std::ranges::all_of(checks, [this](const auto& it) { return breaches_.contains(it); });
  }

  std::uint64_t seeds() const { return seeds_; }

  /// Returns whether all is well.
  bool print() const {
    for (std::size_t state = 0; state < reached_.size(); ++state) {
      fmt::print("{} {}: {} seeds\n", reached_[state] == 0 ? "NEVER REACHED" : "reached",
                 spellings(Rare{})[state], reached_[state]);
    }
    for (const auto& [check, breach] : breaches_) {
      fmt::print("BREACH {}: {} seeds, first {}: {}\n", check, breach.seeds, breach.first_seed,
                 breach.detail);
    }
    return breaches_.empty() && std::ranges::count(reached_, 0U) == 0;
  }

 private:
  struct Breach {
    std::uint64_t seeds = 0;
    std::uint64_t first_seed = 0;
    std::string detail;
  };

  std::mutex mutex_;
  std::uint64_t seeds_ = 0;
  std::array<std::uint64_t, spellings(Rare{}).size()> reached_{};
  std::map<std::string, Breach> breaches_;
};

bool run_many(const Options& options) {
  Summary summary;
  std::atomic<std::uint64_t> taken = 0;
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(options.threads, options.seeds)) {
    threads.emplace_back([&] {
      const test::TempFolder folder;
      for (std::uint64_t index = taken++;
           index < options.seeds && !summary.has_breaches_of(options.until); index = taken++) {
        current_seed = options.from + index;
        summary.add(current_seed, run(current_seed, options.plant, folder.path(), nullptr));
      }
    });
  }
  threads.clear();
  const bool is_well = summary.print();
  const double seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  fmt::print("{} seeds from {} in {:.1f} s of CPU: {:.0f} a second on each core\n", summary.seeds(),
             options.from, seconds, static_cast<double>(summary.seeds()) / seconds);
  return is_well;
}

bool replay(const Options& options) {
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  current_seed = options.replay;
  return run(current_seed, options.plant, test::TempFolder().path(), stdout).breaches.empty();
}

}  // namespace
}  // namespace picket::simulation

int main(int count, char** arguments) {
  using namespace picket::simulation;
  const auto options = parse(std::span(arguments, static_cast<std::size_t>(count)).subspan(1));
  if (!options) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  std::signal(SIGABRT, name_seed);
  std::signal(SIGSEGV, name_seed);
  return (options->replay != 0 ? replay(*options) : run_many(*options)) ? 0 : 1;
}
