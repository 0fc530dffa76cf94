#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "policy/access.hpp"
#include "policy/message/message.hpp"
#include "policy/routing/intent.hpp"
#include "policy/state/probing.hpp"
#include "policy/state/ruling.hpp"

namespace picket {

/// The most attempts that may hold one fence at a time.
inline constexpr std::size_t max_holds = 10'000;

/// The most attempts on record for one operation.
inline constexpr std::size_t max_attempts = 32;

/// A request that asks to pass: an operation, or a read with a token.
struct Applicant {
  const Route& route;
  const Caller& caller;
  const Intent& intent;
  std::string_view method;
  std::string_view path;
  bool may_probe = false;
  std::string_view overload;  // why the node can make no attempt now, if it cannot
};

struct Admission {
  enum class Kind : std::uint8_t {
    attempt,  // send it, and report its end with the ticket
    replay,   // answer with the operation's recorded response
    read,     // let it pass; nothing is recorded
    probe,    // probe the operation, and then apply again
  };

  Kind kind = Kind::read;
  Ticket ticket;
  bool needs_before = false;  // an attempt must first record the state at its probe's URL
  bool is_stale = false;      // a replay to a token that would be refused
  Duration age{};             // of a replay's answer
  std::shared_ptr<const Response> response;  // of a replay; the ledger fills it in
  std::size_t far_bytes = 0;                 // or else its size, if it is for the asker to read
};

/// The one atomic step: checks key, token, lease and drain, and records the attempt.
/// `earlier` is the latest operation with the applicant's key. `fences` has a view for each guard.
Ruling<Admission> admit(const Applicant& applicant, const Operation* earlier,
                        std::span<const FenceView> fences, const Context& context,
                        const Neighbours& neighbours = {});

}  // namespace picket
