#include "proxy/gateway/relay.hpp"

#include "proxy/net/budgets.hpp"

namespace picket::gateway {
namespace {

using namespace std::chrono_literals;

/// An answer of known length up to this is held back whole. If it is cut short, the client can then
/// still be told why.
constexpr std::uint64_t largest_held_whole = 64 * kib;
constexpr std::size_t piece_bytes = 64 * kib;
constexpr std::uint64_t most_read_ahead = 1 * gib;
constexpr std::size_t most_interims = 8;
/// For how long in all a client may slow its attempt down. One that keeps up never costs any disk.
constexpr Duration patience_with_client = 1s;

}  // namespace

void Relay::interim(ResponseHead head) {
  if (!is_ended_ && interims_.size() < most_interims) {
    interims_.push_back(std::move(head));
    has_changed_.open();
  }
}

void Relay::begin(const ResponseHead& head, std::optional<std::uint64_t> length,
                  bool is_body_at_hand) {
  if (is_ended_) {
    return;
  }
  head_ = head;
  length_ = length;
  is_held_whole_ = length && *length <= largest_held_whole &&
                   (*length <= http::Channel::medium_buffer ||
                    buffers_.add(net::memory.try_take_buffer(*length)));
  if (!is_body_at_hand && !is_held_whole_) {
    is_streaming_ = true;
    has_changed_.open();
  }
}

bool Relay::has_room() const {
  return is_ended_ || (next_.size() < (buffers_ ? piece_bytes : 1) && unsent_backlog() == 0);
}

Async<> Relay::await_room(Duration patience) {
  const net::Instant start = net::Clock::now();
  const net::Deadline deadline({patience});
  for (bool is_woken = true; is_woken && !has_room();) {
    is_woken = co_await (room_ ? *room_ : room_.emplace()).wait(deadline);
  }
  waited_ += net::Clock::now() - start;
}

Async<bool> Relay::add_to_backlog(std::string_view bytes) {
  if (unsent_backlog() >= most_read_ahead) {
    co_return false;
  }
  is_backlog_growing_ = true;
  const auto error = co_await backlog_.append(bytes);
  is_backlog_growing_ = false;
  if (is_served_) {
    clear_backlog();
  }
  has_changed_.open();
  co_return !error;
}

Async<> Relay::pass(std::string_view bytes, bool is_last) {
  if (is_last || is_held_whole_) {
    held_ += is_ended_ ? "" : bytes;
    co_return;
  }
  if (!buffers_ && !next_.empty()) {
    buffers_ = net::memory.try_take_buffer(2 * piece_bytes);
  }
  if (!has_room() && waited_ < patience_with_client) {
    co_await await_room(patience_with_client - std::chrono::floor<Duration>(waited_));
  }
  // Past that, or with no spool space left, only the client's own timeout ends the wait.
  while (!has_room()) {
    const bool is_added = co_await add_to_backlog(bytes);
    if (is_added) {
      co_return;
    }
    co_await await_room(1s);
  }
  if (!is_ended_) {
    next_ += bytes;
    is_streaming_ = true;
    has_changed_.open();
  }
}

void Relay::finish() {
  is_ended_ = true;
  has_changed_.open();
}

void Relay::refuse(Refusal refusal) {
  if (!is_ended_) {
    refusal_ = std::move(refusal);
    finish();
  }
}

Async<std::optional<Error>> Relay::take_next(std::string& piece) {
  piece.clear();
  if (!next_.empty() || unsent_backlog() == 0) {
    piece.swap(next_);
    co_return std::nullopt;
  }
  const std::uint64_t most = buffers_ ? piece_bytes : http::Channel::medium_buffer;
  auto error = co_await backlog_.read(backlog_sent_, std::min(most, unsent_backlog()), piece);
  backlog_sent_ += piece.size();
  if (unsent_backlog() == 0) {
    clear_backlog();
  }
  co_return error;
}

void Relay::clear_backlog() {
  if (!is_backlog_growing_) {
    backlog_.clear();
    backlog_sent_ = 0;
  }
}

void Relay::send_head(http::Exchange& client) {
  if (head_) {
    adapt_head(*head_, request_, peer_of(client));
    head_->headers.set("Picket-Operation", to_string(operation_));
    client.begin(std::move(*head_), length_);
    head_.reset();
  }
}

Async<std::optional<Refusal>> Relay::serve(http::Exchange& client) {
  std::string piece;
  while (!client.is_broken()) {
    has_changed_.close();
    if (!interims_.empty()) {
      ResponseHead head = std::move(interims_.front());
      interims_.erase(interims_.begin());
      adapt_fields(head.headers, request_, peer_of(client));
      co_await client.send_interim(head);
    } else if (!next_.empty() || unsent_backlog() > 0 || (is_streaming_ && head_)) {
      const auto error = co_await take_next(piece);
      if (error) {
        refusal_.emplace(Code::overloaded, error->message);
        break;
      }
      send_head(client);
      co_await client.send_body(piece, false);
      if (room_) {
        room_->wake();
      }
    } else if (is_ended_) {
      if (!refusal_) {
        send_head(client);
        end_with(std::move(trailers_), request_, client);
        co_await client.send_body(held_, true);
      }
      break;
    } else {
      co_await has_changed_.wait();
    }
  }
  is_ended_ = is_served_ = true;
  clear_backlog();
  std::string().swap(next_);
  buffers_ = {};
  if (room_) {
    room_->wake();
  }
  co_return refusal_;
}

}  // namespace picket::gateway
