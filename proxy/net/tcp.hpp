#pragma once

#include <memory>
#include <optional>
#include <string>

#include "policy/base/result.hpp"
#include "proxy/net/address.hpp"
#include "proxy/net/stream.hpp"

namespace picket::net {

/// A connection that could not be made. It is a type of its own because all safety rests on the
/// difference between this and any later failure: here, no byte of a request has left.
struct NotSent {
  std::string cause;
  bool timed_out = false;
};

/// Resolves the host, and tries each of its addresses in turn.
Async<Result<Stream, NotSent>> connect(Address address, Deadline deadline);

struct Accepted {
  File socket;
  std::string peer;  // its IP address
};

/// The address at which the peer of a connected socket has reached it.
std::optional<Address> local_address(int socket);

class Listener {
 public:
  /// Binds and listens on the current loop.
  static Result<Listener> open(const Address& address);

  /// Takes over a socket that listens already, on the current loop.
  static Result<Listener> adopt(File socket);

  /// With the port that was picked, if 0 was asked for.
  const Address& address() const { return address_; }

  /// The next connection, or nothing after the loop's `stop`. The port is then closed.
  Async<std::optional<Accepted>> accept();

 private:
  struct State;

  std::shared_ptr<State> state_;
  Address address_;
};

}  // namespace picket::net
