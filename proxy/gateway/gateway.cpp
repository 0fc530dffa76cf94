#include "proxy/gateway/gateway.hpp"

#include "policy/problem.hpp"
#include "policy/routing/ambiguity.hpp"
#include "policy/routing/observing.hpp"
#include "proxy/gateway/admit.hpp"
#include "proxy/gateway/attempt.hpp"
#include "proxy/gateway/forwarding.hpp"
#include "proxy/gateway/identify.hpp"
#include "proxy/gateway/pass_through.hpp"
#include "proxy/gateway/replay.hpp"

namespace picket::gateway {
namespace {

std::optional<Refusal> screen(Passage& passage) {
  const auto caller = identify_client(passage.request.head.headers, passage.route().access,
                                      passage.settings->secrets);
  if (!caller) {
    return caller.error();
  }
  passage.caller = *caller;
  return check_confined(passage.request, passage.settings->routes);
}

/// What is to be done with the request. One that needs no ledger just passes, as a read does.
Async<Checked<Admission>> decide(Passage& passage, http::Exchange& client) {
  if (auto refusal = check_unambiguous(passage.request, passage.settings->routes)) {
    co_return std::move(*refusal);
  }
  const auto applicant = co_await identify(passage, client);
  if (!applicant) {
    co_return applicant.error();
  }
  if (!applicant->has_value()) {
    co_return Admission{.kind = Admission::Kind::read};
  }
  co_return co_await admit(passage, known(*applicant), client);
}

/// Notes the decision about an observed request, and lets it pass unless its body is lost.
void overrule(Checked<Admission>& admission, Passage& passage, http::Exchange& client) {
  passage.log.would = what_it_would_do(admission);
  const bool has_body = passage.has_whole_body || client.body().received() == 0;
  if (admission ? admission->kind == Admission::Kind::replay
                : has_body && !stands_when_observed(admission.error())) {
    admission = Admission{.kind = Admission::Kind::read};
  }
}

/// The way of one request. Returns a refusal only if the client has had no answer.
Async<std::optional<Refusal>> conduct(const std::shared_ptr<Passage>& passage,
                                      http::Exchange& client) {
  if (auto refusal = screen(*passage)) {
    co_return refusal;
  }
  if (auto own = answer_as_last_hop(passage->request.head)) {
    if (!*own) {
      co_return own->error();
    }
    co_await client.send(std::move(**own));
    co_return std::nullopt;
  }

  auto admission = co_await decide(*passage, client);
  if (passage->protocol->is_observed()) {
    overrule(admission, *passage, client);
  }
  if (!admission) {
    co_return admission.error();
  }
  if (admission->kind == Admission::Kind::replay) {
    co_return co_await replay(*passage, std::move(*admission), client);
  }
  if (admission->kind == Admission::Kind::read) {
    co_return co_await pass_through(*passage, client);
  }
  co_await make_attempt(passage, *admission, client);
  co_return std::nullopt;
}

void describe(Passage& passage) {
  const Request& request = passage.request;
  const Intent& intent = passage.intent;
  telemetry::RequestLog& log = passage.log;
  log.method = request.head.method;
  log.path = request.place.target.raw_path();
  log.route = request.route().name();
  log.trace_id = telemetry::trace_id_of(request.head.headers.get("traceparent").value_or(""));
  log.token = intent.token;
  if (passage.caller != nullptr) {
    log.secret = passage.caller->name;
  }
  if (intent.fence() != nullptr) {
    log.fence = intent.fence()->text;
  }
  if (intent.key) {
    log.key = intent.key->text;
  }
}

}  // namespace

Async<> Gateway::handle(http::Exchange& client) {
  auto settings = services_.settings.get();
  auto request = Request::locate(client.request(), settings->routes);
  if (!request) {
    co_await reject(client, request.error());
    co_return;
  }
  const auto passage =
      std::make_shared<Passage>(services_, pool_, std::move(settings), std::move(*request));
  const std::optional<Refusal> refusal = co_await conduct(passage, client);
  if (refusal) {
    passage->log.code = refusal->code;
    passage->log.operation = refusal->operation;
    co_await client.send(passage->protocol->refusal(*refusal));
  }
  describe(*passage);
  account(passage->log, client);
}

Async<> Gateway::reject(http::Exchange& client, Refusal refusal) {
  co_await client.send(problem_response(refusal));
  telemetry::RequestLog log{.method = client.request().method, .code = refusal.code};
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
