#pragma once

#include <cstdint>
#include <string_view>

#include "policy/base/units.hpp"
#include "proxy/net/budget.hpp"

// What the process has only so much of.
namespace picket::net {

/// One for each connection and each spool file. A node sets the capacity.
inline Budget descriptors{std::uint64_t{1} << 30U};

/// What clients and their uploads leave free, for the API and for calls of upstreams.
inline std::uint64_t spare_descriptors() { return descriptors.capacity() / 16; }

/// The bytes that requests and answers may have in memory. There is a part for each kind of holder,
/// so that no kind starves another. Whoever holds one part waits only for those below it.
struct Memory {
  /// No more than this is a small body, which never waits for memory.
  static constexpr std::uint64_t small = 64 * kib;

  /// Small bodies, and large buffers. Without it, a body is spooled and a buffer stays small.
  Budget bodies{32 * mib};
  /// Answers from upstreams for which the spool has no room.
  Budget arriving{32 * mib};
  /// Whole answers on their way to clients. Without it, they are spooled.
  Budget leaving{16 * mib};
  /// Large bodies while they are parsed, recorded or loaded. It is never held for a peer's sake.
  Budget work{48 * mib};
  /// The tasks that the ledger may answer the API's calls with.
  Budget cards{48 * mib};

  /// Buffers leave half of `bodies` to bodies.
  Share try_take_buffer(std::uint64_t bytes) {
    return bodies.try_take(bytes, bodies.capacity() / 2);
  }

  /// `work` for parsing so many bytes. Only one parser at a time stands in its line, as they are
  /// slow, and run in turn anyway.
  Async<Share> take_to_parse(std::uint64_t bytes, IsWanted is_wanted);

  /// The most that a body and its tree take.
  static constexpr std::uint64_t weight_of_parsing(std::uint64_t bytes) { return 18 * bytes; }

  Budget parsers_place{1};
};

inline Memory memory;

class Stream;

/// How long a request waits for memory: half a minute, unless its client leaves.
IsWanted while_client_waits(const Stream& client);

inline constexpr std::string_view no_memory =
    "other requests hold all the memory that this one needs";

}  // namespace picket::net
