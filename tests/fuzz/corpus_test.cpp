// The quick form of fuzzing: each target over its corpus, and over seeded mutations of that.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "policy/base/percent.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/dice.hpp"

namespace picket::fuzz {

void PrintTo(const FuzzTarget& target, std::ostream* out) { *out << target.name; }

namespace {

using Corpus = std::vector<std::string>;

Corpus corpus_of(std::string_view target) {
  const std::filesystem::directory_iterator folder(std::filesystem::path(PICKET_CORPUS) / target);
  Corpus corpus;
  for (const auto& path : std::set<std::filesystem::path>(begin(folder), end(folder))) {
    std::ifstream file(path, std::ios::binary);
    corpus.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  return corpus;
}

std::string mutant_of(const Corpus& corpus, test::Dice& dice) {
  std::string input = corpus[dice.below(corpus.size())];
  for (std::size_t edits = 1 + dice.below(3); edits > 0; --edits) {
    const std::string& donor = corpus[dice.below(corpus.size())];
    std::string graft = donor.substr(dice.below(donor.size() + 1));
    graft.resize(std::min(graft.size(), dice.below(8)));
    if (dice.below(4) == 0) {
      graft.assign(1, static_cast<char>(dice.below(256)));
    }
    const std::size_t at = dice.below(input.size() + 1);
    input.replace(at, dice.below(4), graft);
  }
  return input;
}

class FuzzTargets : public testing::TestWithParam<FuzzTarget> {
 protected:
  const Corpus corpus = corpus_of(GetParam().name);
};

TEST_P(FuzzTargets, KeepTheirPropertiesOnTheCorpus) {
  ASSERT_FALSE(corpus.empty());
  for (const std::string& input : corpus) {
    EXPECT_NO_THROW(GetParam().check(input)) << "percent-encoded: " << percent_encode(input);
  }
}

TEST_P(FuzzTargets, KeepTheirPropertiesOnMutations) {
  ASSERT_FALSE(corpus.empty());
  test::Dice dice;
  for (int round = 0; round < 1000; ++round) {
    const std::string input = mutant_of(corpus, dice);
    ASSERT_NO_THROW(GetParam().check(input)) << "percent-encoded: " << percent_encode(input);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, FuzzTargets, testing::ValuesIn(targets),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace picket::fuzz
