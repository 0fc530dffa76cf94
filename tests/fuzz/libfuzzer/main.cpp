// libFuzzer's entry point, for the target that PICKET_FUZZ_TARGET names.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "policy/base/invariant.hpp"
#include "tests/fuzz/targets.hpp"

namespace {

using picket::fuzz::FuzzTarget;
using picket::fuzz::targets;

const FuzzTarget& chosen_target() {
  const char* const name = std::getenv("PICKET_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe)
  const auto* const found =
      std::ranges::find(targets, name == nullptr ? "" : name, &FuzzTarget::name);
  picket::invariant(found != targets.end(), "PICKET_FUZZ_TARGET names a target");
  return *found;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const FuzzTarget& target = chosen_target();
  target.check({reinterpret_cast<const char*>(data), size});
  return 0;
}
