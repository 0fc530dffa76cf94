#include "proxy/gateway/read_recording.hpp"

#include "proxy/ledger/commands/reruns.hpp"

namespace picket::gateway {

ReadRecording::ReadRecording(Services& services, const Received& received, ResponseHead head,
                             std::optional<std::uint64_t> length, net::Share descriptor)
    : ledger_(services.ledger),
      received_(received),
      head_(std::move(head)),
      recording_(services, received.route(), received.intent, OperationId::none,
                 std::move(descriptor)) {
  recording_.begin(length, 0);
}

Async<bool> ReadRecording::see(const http::Piece& piece, const http::Call& call) {
  if (!recording_.append_at_once(piece.bytes)) {
    co_await recording_.append(piece.bytes);
  }
  if (piece.status != http::Piece::Status::last) {
    co_return true;
  }
  head_.trailers = call.trailers();
  const net::IsWanted is_in_time = [until = net::Clock::now() + received_.route().timeout] {
    return net::Clock::now() < until;
  };
  AnsweredRead read{received_.intent, received_.route().keep_response};
  read.response = co_await recording_.load(head_, is_in_time);
  if (!read.response) {
    co_return !recording_.is_lost();
  }
  const auto recorded = co_await ledger_.ask(ledger::record_read, read);
  recording_.clear();
  co_return static_cast<bool>(recorded);
}

}  // namespace picket::gateway
