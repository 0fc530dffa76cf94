#include "proxy/gateway/gateway.hpp"

#include "policy/problem.hpp"
#include "policy/routing/refusal_shape.hpp"
#include "policy/state/observing.hpp"
#include "proxy/gateway/admit.hpp"
#include "proxy/gateway/attempt.hpp"
#include "proxy/gateway/hearing.hpp"
#include "proxy/gateway/pass_through.hpp"
#include "proxy/gateway/replay.hpp"
#include "proxy/net/budgets.hpp"

namespace picket::gateway {
namespace {

void describe(const Reading& reading, telemetry::RequestLog& log) {
  const Request& request = reading.request;
  const Intent& intent = reading.intent;
  log.origin = request.origin;
  log.path = request.place.target.raw_path();
  log.route = request.route().name();
  log.trace_id = telemetry::trace_id_of(request.head.headers.get("traceparent").value_or(""));
  log.token = intent.token;
  log.secret = request.caller != nullptr ? request.caller->name : std::string_view();
  log.fence = intent.fence() != nullptr ? intent.fence()->text : std::string_view();
  log.key = intent.key ? intent.key->text : std::string_view();
}

}  // namespace

/// The way of a request that has been read. `would` gets what enforcing would do with an observed
/// one. `room` is for a replay that has had to wait for memory.
Async<telemetry::Served> Gateway::conduct(const std::shared_ptr<Received>& received,
                                          http::Exchange& client, std::string_view& would,
                                          net::Share room) {
  if (auto* const own = std::get_if<Response>(&received->next)) {
    co_await client.send(std::move(*own));
    co_return telemetry::Served{};
  }
  // One that needs no ledger just passes, as a read does.
  Checked<Admission> admission = Admission{};
  if (auto* const refusal = std::get_if<Refusal>(&received->next)) {
    admission = std::move(*refusal);
  } else if (std::holds_alternative<Apply>(received->next)) {
    admission = co_await seek_admission(services_, pool_, *received, client, !room);
  }
  if (received->request.is_observed) {
    would = what_it_would_do(admission);
    if (is_overruled(admission, received->body || client.body().received() == 0)) {
      admission = Admission{};
    }
  }
  if (!admission) {
    co_return telemetry::Served{.refusal = std::move(admission.error())};
  }
  if (admission->kind == Admission::Kind::replay) {
    const OperationId id = admission->ticket.operation;
    const bool is_remembered = admission->is_remembered;
    const bool has_left = client.channel().stream().has_peer_left();
    auto served =
        co_await replay(*received, std::move(*admission), std::move(room), services_, client);
    if (is_remembered && (has_left || client.status() == 0)) {
      co_await report_unheard(services_.ledger, id, received->intent.token);
    }
    if (served) {
      co_return std::move(*served);
    }
    // Only a shortage of `work`, and then one of `leaving`, can each bring it back here.
    room = co_await served.error().budget->take(served.error().bytes,
                                                net::while_client_waits(client.channel().stream()));
    if (!room) {
      co_return telemetry::Served{.refusal =
                                      Refusal(Code::overloaded, std::string(net::no_memory))};
    }
    co_return co_await conduct(received, client, would, std::move(room));
  }
  room = {};
  if (admission->kind == Admission::Kind::read) {
    if (!admission->is_remembered) {
      received->intent.recorded_read.reset();
    }
    co_return co_await pass_through(services_, pool_, *received, client);
  }
  co_return co_await make_attempt(services_, pool_, received, *admission, client);
}

Async<> Gateway::handle(http::Exchange& client) {
  const auto received =
      co_await receive(client, services_.settings.get(), services_.spool_space, recent_digests_);
  const Request& request = received->request;
  if (request.place.route == nullptr) {
    client.request().method = request.head.method;
    co_await reject(client, std::get<Refusal>(received->next));
    co_return;
  }
  telemetry::RequestLog log;
  static_cast<telemetry::Served&>(log) = co_await conduct(received, client, log.would);
  if (log.refusal && client.status() != 0) {
    client.cut();
  } else if (log.refusal) {
    log.operation = log.refusal->operation;
    if (log.refusal->code == Code::overloaded &&
        net::descriptors.free() < net::descriptors.capacity() / 2) {
      client.make_last();
    }
    co_await client.send(refusal_for(request, *log.refusal));
  }
  log.method = request.head.method;
  describe(*received, log);
  account(log, client);
}

Async<> Gateway::reject(http::Exchange& client, Refusal refusal) {
  co_await client.send(problem_response(refusal));
  telemetry::RequestLog log;
  log.method = client.request().method;
  log.refusal = std::move(refusal);
  account(log, client);
}

void Gateway::account(telemetry::RequestLog& log, const http::Exchange& client) {
  log.client = client.peer();
  log.status = client.status();
  log.total = std::chrono::ceil<telemetry::Microseconds>(net::Clock::now() - client.began_at());
  services_.access_log.write(log);
  services_.metrics.count(log);
}

}  // namespace picket::gateway
