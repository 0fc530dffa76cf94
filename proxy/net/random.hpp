#pragma once

#include <fmt/core.h>
#include <sys/random.h>

#include <array>
#include <cstdint>
#include <string>

#include "policy/base/invariant.hpp"

namespace picket::net {

template <class Bits>
Bits random_bits() {
  Bits bits{};
  invariant(::getrandom(&bits, sizeof bits, 0) == sizeof bits, "the kernel has random bytes");
  return bits;
}

/// A version 4 UUID, as some services take no other idempotency key.
inline std::string random_key() {
  const auto [a, b, c, d] = random_bits<std::array<std::uint32_t, 4>>();
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", a, b >> 16U, b & 0xfffU,
                     0x8000U | c >> 18U, c & 0xffffU, d);
}

}  // namespace picket::net
