#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "proxy/worker/errand.hpp"

namespace picket::worker {

/// A network namespace with nothing but loopback, on which every address is local. This process
/// stays outside. A socket belongs to the namespace in which it was made, so short-lived children
/// make some inside and hand them out, and those are the only way in and out.
class Isolation {
 public:
  /// Fails if a command could not be isolated.
  static Result<Isolation> make();

  /// Moves a process that has just been forked inside, where the name server has all the names.
  std::optional<Failure> enter() const;

  /// TCP sockets of the inside, for `listen_at`. At most `most_sockets`.
  Result<std::vector<net::File>> new_sockets(std::size_t count) const;
  static constexpr std::size_t most_sockets = 200;
  /// Has one listen at this port of every address.
  static std::optional<Error> listen_at(const net::File& socket, std::uint16_t port);

  /// UDP port 53.
  net::File take_name_server() { return std::move(name_server_); }
  /// For net::user_of_peer.
  const net::File& diagnostics() const { return diagnostics_; }

 private:
  std::optional<Failure> join() const;

  net::File users_;  // none if this process may make the others without it
  net::File network_;
  net::File name_server_;
  net::File diagnostics_;
  std::string name_services_;  // the inside's nsswitch.conf
};

}  // namespace picket::worker
