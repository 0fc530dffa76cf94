#pragma once

#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>

namespace picket::test {

/// Random choices that replay: the seed is PICKET_TEST_SEED, or else 1.
class Dice {
 public:
  static std::uint64_t seed() {
    const char* const given = std::getenv("PICKET_TEST_SEED");  // NOLINT(concurrency-mt-unsafe)
    return given == nullptr ? 1 : std::stoull(given);
  }

  std::size_t below(std::size_t limit) { return engine_() % limit; }
  bool flip() { return below(2) == 0; }

  std::string pick(std::initializer_list<std::string_view> choices) {
    return std::string(std::data(choices)[below(choices.size())]);
  }

 private:
  std::mt19937_64 engine_{seed()};
};

}  // namespace picket::test
