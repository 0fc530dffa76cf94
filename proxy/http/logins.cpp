#include "proxy/http/logins.hpp"

#include <algorithm>
#include <utility>

#include "proxy/net/budgets.hpp"

namespace picket::http {

std::unique_ptr<Channel> Logins::take(const Endpoint& endpoint) {
  const auto found = std::ranges::find(kept_, endpoint, &Kept::endpoint);
  if (found == kept_.end()) {
    return nullptr;
  }
  std::unique_ptr<Channel> channel = std::move(found->channel);
  kept_.erase(found);
  return channel;
}

Async<Result<Connection, net::NotSent>> Logins::acquire(Pool& pool, const Endpoint& endpoint,
                                                        Reuse reuse, net::Timeout timeout) {
  const std::uint64_t turn = ++turn_;
  if (auto own = take(endpoint); own && reuse != Reuse::none && own->stream().is_quiet()) {
    co_return Connection{std::move(own), true, {this, turn, true}};
  }
  auto connection = co_await pool.acquire(endpoint, reuse, timeout);
  if (!connection) {
    co_return connection.error();
  }
  // Made anew, as GCC 12 warns falsely if `connection` is changed and moved.
  co_return Connection{std::move(connection->channel), connection->is_reused, {this, turn, false}};
}

void Logins::release(const Endpoint& endpoint, std::unique_ptr<Channel> channel,
                     std::uint64_t turn) {
  net::Share descriptor = net::descriptors.try_take(1, net::spare_descriptors());
  if (!descriptor || turn != turn_ || !channel->input().empty() ||
      channel->fill() != net::Io::blocked) {
    return;
  }
  if (kept_.size() == most_kept) {
    kept_.erase(kept_.begin());
  }
  kept_.push_back({endpoint, std::move(channel), std::move(descriptor)});
}

}  // namespace picket::http
