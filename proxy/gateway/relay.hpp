#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proxy/gateway/passage.hpp"

namespace picket::gateway {

/// The client's side of an attempt. It passes a streamed answer on as it arrives, but holds back
/// the end of any answer until `finish`, so the client never has all of a result that is not
/// durable. After `finish` or `refuse` the client is let go, and each call does nothing.
class Relay {
 public:
  Relay(Passage& passage, http::Exchange& client, Latch& client_is_done)
      : passage_(passage), client_(&client), client_is_done_(client_is_done) {}

  Async<> interim(const ResponseHead& head);
  Async<> begin(const ResponseHead& head, std::optional<std::uint64_t> length,
                bool is_body_at_hand);
  Async<> pass(std::string_view bytes, bool is_last);
  Async<> finish();

  /// Sends the refusal, or cuts the answer if that has begun.
  Async<> refuse(Refusal refusal);

 private:
  Async<> send(std::string_view bytes, bool is_last);
  void let_go();

  Passage& passage_;
  http::Exchange* client_;
  Latch& client_is_done_;
  std::optional<ResponseHead> unsent_head_;
  std::optional<std::uint64_t> length_;
  std::string held_;
};

}  // namespace picket::gateway
