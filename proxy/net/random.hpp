#pragma once

#include <fmt/core.h>
#include <sys/random.h>

#include <array>
#include <cstdint>
#include <string>

#include "policy/base/invariant.hpp"

namespace picket::net {

/// A version 4 UUID, as some services take no other idempotency key.
inline std::string random_key() {
  std::array<std::uint32_t, 4> bits{};
  invariant(::getrandom(bits.data(), sizeof bits, 0) == sizeof bits, "the kernel has random bytes");
  const auto [a, b, c, d] = bits;
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", a, b >> 16U, b & 0xfffU,
                     0x8000U | c >> 18U, c & 0xffffU, d);
}

}  // namespace picket::net
