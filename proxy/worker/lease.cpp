#include "proxy/worker/lease.hpp"

namespace picket::worker {

using namespace std::chrono_literals;
using cli::text_of;

HeldLease::HeldLease(const Client& client, const Json& claim, Duration ttl, net::Instant asked_at)
    : client_(client),
      task_(text_of(claim, "task")),
      token_(text_of(claim, "token")),
      ttl_(ttl),
      ends_at_(asked_at + ttl) {}

Json HeldLease::fields() const { return {{"task", task_}, {"token", token_}}; }

void HeldLease::note_completion(const Reply& reply) {
  is_completed_ = reply.code == "lease_ended" && text_of(reply.json, "state") == "completed";
}

Async<Reply> HeldLease::renew(Duration patience) {
  http::Fetch request = client_.post("/v1/claims/renew", fields());
  request.timeout = {.span = patience, .grace = 0s};
  const net::Instant asked_at = net::Clock::now();
  Reply reply = co_await Client::send(request);
  if (reply.is_ok()) {
    ends_at_ = asked_at + ttl_;
  }
  note_completion(reply);
  co_return reply;
}

// An unreleased task only waits for its lease to end, but an uncompleted one is done again.
Async<Reply> HeldLease::complete(const std::string& result) {
  Json body = fields();
  body["unless_in_doubt"] = true;
  if (!result.empty()) {
    body["result"] = raw(result);
  }
  return end(client_.post("/v1/claims/complete", body), 10min);
}

Async<Reply> HeldLease::release(const std::string& error) {
  Json body = fields();
  if (!error.empty()) {
    body["error"] = error;
  }
  return end(client_.post("/v1/claims/release", body), 2s);
}

Async<Reply> HeldLease::release_afresh() {
  Json body = fields();
  body["forget_steps"] = body["unless_in_doubt"] = true;
  return end(client_.post("/v1/claims/release", body), 10min);
}

Async<Reply> HeldLease::end(http::Fetch request, Duration patience) {
  request.timeout.span = 5s;
  const auto left = std::chrono::floor<Duration>(ends_at_ - net::Clock::now());
  Reply reply = co_await send_patiently(request, std::min(left, patience));
  note_completion(reply);
  co_return reply;
}

Async<Reply> send_patiently(http::Fetch request, Duration patience) {
  net::Instant until = net::Instant::max();
  while (true) {
    Reply reply = co_await Client::send(request);
    until = std::min(until, net::Clock::now() + patience);
    if (!reply.should_retry || reply.code == "fence_draining" || net::Clock::now() >= until ||
        net::Loop::current().is_stopping()) {
      co_return reply;
    }
    co_await net::sleep({.span = 200ms});
  }
}

}  // namespace picket::worker
