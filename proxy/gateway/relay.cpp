#include "proxy/gateway/relay.hpp"

#include "proxy/gateway/forwarding.hpp"

namespace picket::gateway {
namespace {

/// An answer of known length up to this is held back whole. If it is cut short, the client can then
/// still be told why.
constexpr std::uint64_t largest_held_whole = 64 * kib;

bool is_held_whole(std::optional<std::uint64_t> length) {
  return length && *length <= largest_held_whole;
}

}  // namespace

Async<> Relay::interim(const ResponseHead& head) {
  if (client_ != nullptr) {
    co_await client_->send_interim(head);
  }
}

Async<> Relay::begin(const ResponseHead& head, std::optional<std::uint64_t> length,
                     bool is_body_at_hand) {
  if (client_ == nullptr) {
    co_return;
  }
  ResponseHead& adapted = unsent_head_.emplace(head);
  adapt_head(adapted, passage_, *client_);
  adapted.headers.set("Picket-Operation", to_string(passage_.visit.operation));
  length_ = length;
  if (!is_body_at_hand && !is_held_whole(length_)) {
    co_await send({}, false);
  }
}

Async<> Relay::pass(std::string_view bytes, bool is_last) {
  if (is_last || is_held_whole(length_)) {
    held_ += client_ != nullptr ? bytes : "";
  } else if (client_ != nullptr) {
    co_await send(bytes, false);
  }
}

Async<> Relay::finish() {
  if (client_ != nullptr) {
    co_await send(held_, true);
    let_go();
  }
}

Async<> Relay::refuse(Refusal refusal) {
  if (client_ == nullptr) {
    co_return;
  }
  passage_.visit.code = refusal.code;
  if (client_->status() == 0) {
    co_await client_->send(passage_.protocol->refusal(refusal));
  } else {
    client_->cut();
  }
  let_go();
}

Async<> Relay::send(std::string_view bytes, bool is_last) {
  if (unsent_head_) {
    client_->begin(std::move(*unsent_head_), length_);
    unsent_head_.reset();
  }
  return client_->send_body(bytes, is_last);
}

void Relay::let_go() {
  client_ = nullptr;
  client_is_done_.open();
}

}  // namespace picket::gateway
