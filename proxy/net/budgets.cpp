#include "proxy/net/budgets.hpp"

#include "proxy/net/stream.hpp"

namespace picket::net {

Async<Share> Memory::take_to_parse(std::uint64_t bytes, IsWanted is_wanted) {
  const Share place = co_await parsers_place.take(1, is_wanted);
  if (!place) {
    co_return Share();
  }
  co_return co_await work.take(weight_of_parsing(bytes), is_wanted);
}

IsWanted while_client_waits(const Stream& client) {
  return [&client, until = Clock::now() + std::chrono::seconds(30)] {
    return Clock::now() < until && !client.has_peer_left();
  };
}

}  // namespace picket::net
