#include "proxy/gateway/event_feed.hpp"

#include <string>

#include "proxy/net/budgets.hpp"
#include "proxy/net/offload.hpp"

namespace picket::gateway {

Async<std::optional<Error>> EventFeed::append(std::string_view piece,
                                              const net::IsWanted& is_wanted) {
  const std::uint64_t pending = pending_bytes();
  if (pending >= net::Memory::small && pending <= Body::max_visible &&
      piece.find('\n') == std::string_view::npos && piece.find('\r') == std::string_view::npos) {
    const auto no_room = co_await line_.append(piece);
    if (!no_room) {
      co_return std::nullopt;
    }
  }
  const bool is_heavy = pending >= net::least_offloaded_bytes;
  net::Share room;
  if (is_heavy) {
    room = co_await net::memory.take_to_parse(pending, is_wanted);
    if (!room) {
      co_return Error{std::string(net::no_memory)};
    }
  }
  std::string scratch;
  const auto line = co_await line_.view(scratch);
  if (!line) {
    co_return line.error();
  }
  const auto work = [&] {
    answer_.append(*line);
    answer_.append(piece);
  };
  co_await net::offload_if(is_heavy, work);
  line_.clear();
  co_return std::nullopt;
}

}  // namespace picket::gateway
