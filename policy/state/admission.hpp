#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "policy/access.hpp"
#include "policy/message/message.hpp"
#include "policy/routing/intent.hpp"
#include "policy/state/labels.hpp"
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
  std::string spare_key;      // a random one, for a step's write that has none
};

struct Admission {
  enum class Kind : std::uint8_t {
    attempt,  // send it, and report its end with the ticket
    replay,   // answer with the operation's recorded response
    read,     // let it pass; it is no operation
    probe,    // probe the operation, and then apply again
  };

  Kind kind = Kind::read;
  Ticket ticket;
  bool needs_before = false;  // an attempt must first record the state at its probe's URL
  bool is_stale = false;      // a replay to a token that would be refused
  Duration age{};             // of a replay's answer
  std::shared_ptr<const Response> response;  // of a replay; the ledger fills it in
  std::size_t far_bytes = 0;                 // or else its size, if it is for the asker to read
  std::optional<Key> key;                    // that the attempt has, if that is not the request's
  bool has_spare_key = false;                // as in an Intent, for that one
  bool is_reworded = false;                  // a replay of a write in other words
  bool is_remembered = false;  // for its claim: a read's answer is to be recorded, and any other
                               // that does not reach its client is to be reported as unheard
};

/// The one atomic step: checks key, token, lease and drain, and records the attempt.
/// `earlier` is the operation `under_key`. `fences` has a view for each guard. Only a step's write
/// and a recorded read need a `lookup`.
Ruling<Admission> admit(const Applicant& applicant, const Operation* earlier,
                        std::span<const FenceView> fences, const Context& context,
                        const Neighbours& neighbours = {}, Lookup* lookup = nullptr);

}  // namespace picket
