#include "proxy/gateway/replay.hpp"

#include "policy/message/aging.hpp"
#include "policy/message/coding.hpp"
#include "policy/protocols/protocol.hpp"
#include "proxy/ledger/queries/replays.hpp"
#include "proxy/net/budgets.hpp"
#include "proxy/net/offload.hpp"

namespace picket::gateway {
namespace {

/// A recorded answer as one retry is to get it.
struct Fitted {
  std::shared_ptr<const Response> response;
  bool is_body_spooled = false;
};

/// Whether the recorded answer may have to be parsed or decoded for this retry.
bool needs_fitting(const Request& retry, const Response& recorded) {
  return retry.protocol().recasts() ||
         (recorded.head.headers.is_coded() &&
          !accepts_codings(retry.head.headers, recorded.head.headers));
}

std::uint64_t weight_of_fitting(const Request& retry, const Response& recorded) {
  constexpr std::uint64_t for_decoders = 16 * mib;
  return retry.protocol().recasts()
             ? net::Memory::weight_of_parsing(
                   recorded.head.headers.is_coded() ? Body::max_visible : recorded.body.size())
             : recorded.body.size() + for_decoders;
}

/// A long decoded body goes straight into `spool`, if there is one. That may wait for the disk.
Result<Fitted> fit(const Request& retry, std::shared_ptr<const Response> response,
                   http::Spool* spool) {
  if (std::optional<Response> recast = retry.protocol().recast(retry, *response)) {
    forget_codings(recast->head.trailers);
    response = std::make_shared<const Response>(std::move(*recast));
  }
  if (accepts_codings(retry.head.headers, response->head.headers)) {
    return Fitted{std::move(response)};
  }
  Response plain{.head = response->head};
  std::optional<Error> no_room;
  const auto keep = [&](std::string_view piece) {
    if (spool == nullptr) {
      plain.body += piece;
    } else {
      no_room = spool->append_blocking(piece);
    }
    return no_room;
  };
  if (!decode_body(response->head.headers, response->body, keep)) {
    forget_codings(plain.head.headers);
    forget_codings(plain.head.trailers);
    return Fitted{std::make_shared<const Response>(std::move(plain)), spool != nullptr};
  }
  if (no_room) {
    return *no_room;
  }
  if (spool != nullptr) {
    spool->clear();
  }
  return Fitted{std::move(response)};  // what cannot be decoded goes as it came
}

Async<Result<Fitted>> fit_off_the_loop(const Request& retry,
                                       std::shared_ptr<const Response> recorded,
                                       const net::Share& room, http::Spool& spool,
                                       const net::Stream& client) {
  net::Share for_work;
  if (!room.is_of(net::memory.work)) {
    for_work = co_await net::memory.work.take(weight_of_fitting(retry, *recorded),
                                              net::while_client_waits(client));
    if (!for_work) {
      co_return Error{std::string(net::no_memory)};
    }
  }
  Result<Fitted> fitted = Error{};
  const auto work = [&] { fitted = fit(retry, std::move(recorded), &spool); };
  co_await net::offload_if(true, work);
  co_return fitted;
}

/// Only what `leaving` covers may stay in memory for as long as a slow client takes.
bool try_to_keep(net::Share& room, std::uint64_t size) {
  net::Budget& leaving = net::memory.leaving;
  if (room.is_of(leaving) && room.amount() >= std::min(size, leaving.capacity())) {
    return true;
  }
  net::Share enough = leaving.try_take(size);
  if (!enough) {
    return false;
  }
  room = std::move(enough);
  return true;
}

/// Reads a response that was too long for the ledger's thread, once there is memory for it.
Async<std::optional<Refusal>> read_far(ledger::Ledger& ledger, Admission& admission,
                                       net::Share& room, http::Exchange& client) {
  const OperationId id = admission.ticket.operation;
  if (!room && admission.far_bytes > net::Memory::small) {
    room = co_await net::memory.work.take(admission.far_bytes,
                                          net::while_client_waits(client.channel().stream()));
    if (!room) {
      co_return Refusal(Code::overloaded, std::string(net::no_memory)).about(id);
    }
  }
  auto response = co_await ledger.ask(ledger::read_response, id);
  if (!response) {
    co_return response.error();
  }
  if (!*response) {
    co_return Refusal(Code::overloaded, "its answer was dropped while it was being read").about(id);
  }
  admission.response = std::move(*response);
  co_return std::nullopt;
}

ResponseHead head_for(const Request& retry, ResponseHead head, const Admission& admission,
                      http::Exchange& client) {
  age_headers(head.headers, admission.age);
  adapt_head(head, retry, peer_of(client));
  head.headers.set("Idempotent-Replayed", "true");
  if (retry.may_write()) {
    head.headers.set("Picket-Operation", to_string(admission.ticket.operation));
  }
  if (admission.is_reworded) {
    head.headers.set("Picket-Reworded", "true");
  }
  if (admission.is_stale) {
    head.headers.set("Picket-Stale-Token", "true");
  }
  return head;
}

}  // namespace

Async<Result<telemetry::Served, Shortage>> replay(Received& received, Admission admission,
                                                  net::Share room, Services& services,
                                                  http::Exchange& client) {
  net::Memory& memory = net::memory;
  const Request& retry = received.request;
  const OperationId id = admission.ticket.operation;
  if (admission.far_bytes > 0) {
    const auto refusal = co_await read_far(services.ledger, admission, room, client);
    if (refusal) {
      co_return telemetry::Served{.refusal = refusal};
    }
  }
  Result<Fitted> fitted = Fitted{std::move(admission.response)};
  bool is_heavy = needs_fitting(retry, *fitted->response);
  if (is_heavy && is_light(fitted->response->head.headers, fitted->response->body)) {
    fitted = fit(retry, std::move(fitted->response), nullptr);
    is_heavy = false;
  }

  std::uint64_t size = fitted->response->body.size();
  if (!room && !room.add(memory.leaving.try_take(size)) && size > net::Memory::small &&
      !room.add(memory.work.try_take(size))) {
    co_return Shortage{&memory.work, size};
  }
  if (is_heavy && room.is_of(memory.work)) {
    const std::uint64_t weight =
        std::min(weight_of_fitting(retry, *fitted->response), memory.work.capacity());
    if (weight > room.amount() && !room.add(memory.work.try_take(weight - room.amount()))) {
      co_return Shortage{&memory.work, weight};
    }
  }
  http::Spool spool(services.spool_space);
  if (is_heavy) {
    fitted = co_await fit_off_the_loop(retry, std::move(fitted->response), room, spool,
                                       client.channel().stream());
    if (!fitted) {
      co_return telemetry::Served{.refusal =
                                      Refusal(Code::overloaded, fitted.error().message).about(id)};
    }
    size = fitted->is_body_spooled ? spool.size() : fitted->response->body.size();
  }

  ResponseHead head = head_for(retry, fitted->response->head, admission, client);
  const bool is_kept = !fitted->is_body_spooled && try_to_keep(room, size);
  if (!is_kept && !fitted->is_body_spooled) {
    const auto error = co_await spool.append(fitted->response->body);
    if (error) {
      co_return Shortage{&memory.leaving, size};
    }
  }
  received.body.reset();
  if (is_kept) {
    http::TextSource text(fitted->response->body);
    co_await client.send(std::move(head), text, size);
  } else {
    fitted->response.reset();
    room = {};
    co_await client.send(std::move(head), spool, size);
  }
  co_return telemetry::Served{telemetry::Outcome::replayed,
                              retry.may_write() ? id : OperationId::none};
}

}  // namespace picket::gateway
