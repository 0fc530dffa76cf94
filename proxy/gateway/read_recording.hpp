#pragma once

#include "proxy/gateway/receive.hpp"
#include "proxy/gateway/recording.hpp"
#include "proxy/http/call.hpp"

namespace picket::gateway {

/// Records the answer to a task's read while it is relayed.
class ReadRecording {
 public:
  ReadRecording(Services& services, const Received& received, ResponseHead head,
                std::optional<std::uint64_t> length, net::Share descriptor);

  /// Takes each piece before the client does. False if the client must not get it: the task's next
  /// run would not see what this one has gone on with.
  Async<bool> see(const http::Piece& piece, const http::Call& call);

 private:
  ledger::Ledger& ledger_;
  const Received& received_;
  ResponseHead head_;
  Recording recording_;
};

}  // namespace picket::gateway
