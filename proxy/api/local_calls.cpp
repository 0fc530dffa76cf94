#include "proxy/api/local_calls.hpp"

#include <nlohmann/json.hpp>

#include "policy/base/base64.hpp"
#include "policy/state/observing.hpp"
#include "proxy/ledger/commands/local_attempts.hpp"
#include "proxy/ledger/queries/replays.hpp"
#include "proxy/net/budgets.hpp"
#include "proxy/net/offload.hpp"
#include "proxy/net/random.hpp"
#include "proxy/services/unheard.hpp"

namespace picket::api {
namespace {

constexpr Duration longest_local_wait = std::chrono::minutes(2);

Answer replay_local(Call& call, const LocalReading& reading, Admission admission) {
  const OperationId id = admission.ticket.operation;
  const std::uint64_t size =
      admission.response ? admission.response->body.size() : admission.far_bytes;
  if (size > net::Memory::small) {
    const net::IsWanted is_wanted = net::while_client_waits(call.stream());
    call.room.work = co_await net::memory.take_to_parse(size, is_wanted);
    if (!call.room.work) {
      co_return refuse_for_memory().about(id);
    }
  }
  if (!admission.response) {
    const auto response = co_await call.ledger().ask(ledger::read_response, id);
    if (!response || !*response) {
      co_return response
          ? Refusal(Code::overloaded, "its answer was dropped while it was being read")
          : response.error();
    }
    admission.response = *response;
  }
  Checked<Response> answer = Response{};
  const auto work = [&] {
    Json json = {{"action", "replay"},
                 {"operation", to_string(id)},
                 {"remembered", admission.is_remembered}};
    if (reading->request.origin == command_origin) {
      const Output output = output_in(*admission.response, id);
      json["output"] = base64_encode(output.start);
      json["cut"] = output.is_cut;
    } else if (const auto result = reading.replay(*admission.response)) {
      json["result"] = raw(*result);
    } else {
      answer = reading.explain(Refusal(result.error()).about(id));
      return;
    }
    answer = json_response(200, json);
  };
  co_await net::offload_if(size >= net::least_offloaded_bytes, work);
  co_return answer;
}

Async<Checked<Admission>> admit_local(Call& call, const LocalReading& reading) {
  if (const auto* const refusal = std::get_if<Refusal>(&reading->next)) {
    co_return *refusal;
  }
  if (!std::holds_alternative<Apply>(reading->next)) {
    co_return Admission{};
  }
  const Request& request = reading->request;
  ledger::LocalApplicant local{
      {request.route(), call.caller, reading->intent, request.head.method, request.place.path()},
      runner_of(net::random_bits<std::uint64_t>())};
  local.applicant.overload = net::Loop::current().is_stopping() ? "picket is stopping" : "";
  local.applicant.spare_key = reading->intent.step ? net::random_key() : "";
  const ledger::Patience patience{
      request.is_observed ? Duration{} : std::min(request.route().wait, longest_local_wait),
      &call.stream()};
  co_return co_await call.ledger().ask(ledger::request_local_admission, local, patience);
}

Json go_ahead(const LocalReading& reading, const Admission& admission) {
  if (admission.kind != Admission::Kind::attempt && !admission.is_remembered) {
    return {{"action", "pass"}};
  }
  const Route& route = reading->request.route();
  Json json = {{"action", "record"}, {"linger_ms", (route.timeout + route.linger).count()}};
  if (admission.kind == Admission::Kind::attempt) {
    const Ticket& ticket = admission.ticket;
    json.update({{"action", "run"},
                 {"operation", to_string(ticket.operation)},
                 {"remembered", admission.is_remembered},
                 {"ticket", LocalTicket{ticket.operation, ticket.attempt.node}.text()}});
    // A tool call has its own key already.
    const auto key = admission.key || !route.key_from ? admission.key : reading->intent.key;
    if (key && route.forward_key && reading->request.origin != command_origin) {
      json["key"] = key->text;
    }
  }
  return json;
}

}  // namespace

LocalCall read_local_call(Call& call) {
  Input& input = call.input;
  const std::string_view bearer = call.client.request().headers.get("Authorization").value_or("");
  LocalCall local{.message = input.json("message").value_or(""),
                  .is_read_only = input.boolean("read_only").value_or(false),
                  .task = input.fence("task"),
                  .token = input.token("token").value_or(Token::none),
                  .secret = std::string(trim(cut(bearer, ' ').second))};
  if (local.task || local.token != Token::none) {
    input.require({"task", "token"});
  }
  if (local.message.size() > Body::max_visible) {
    input.fail("message", "is over " + format_size(Body::max_visible));
  }
  const auto name = input.text("server", max_label_bytes);
  if (name || !local.message.empty()) {
    input.require({"server", "message"});
    if (auto url = OriginUrl::parse(std::string(stdio_scheme) + name.value_or(""))) {
      local.server = std::move(*url);
    } else {
      input.fail("server", "is bad: " + url.error().message);
    }
  }
  return local;
}

Answer begin_local(Call& call) {
  Input& input = call.input;
  LocalCall local = read_local_call(call);
  local.key = input.text("key", Key::max_built_bytes).value_or("");
  local.command = input.text("command", Body::max_visible).value_or("");
  if (!local.server) {
    input.require({"key", "command"});
  } else if (!local.key.empty() || !local.command.empty()) {
    input.fail("server", R"(cannot come with "key" or "command")");
  }
  if (auto refusal = input.problem()) {
    co_return *refusal;
  }
  const auto settings = call.services.settings.get();
  std::optional<LocalReading> read;
  const auto work = [&] { read.emplace(local, settings->routes, settings->secrets); };
  co_await net::offload_if(
      local.message.size() + local.command.size() >= net::least_offloaded_bytes, work);
  const LocalReading& reading = known(read);
  // It may wait, and then holds no memory of the budget.
  local = {};
  input = Input::of_body("");
  call.room = {};

  Checked<Admission> admission = co_await admit_local(call, reading);
  if (reading->request.is_observed && is_overruled(admission, true)) {
    admission = Admission{};
  }
  if (!admission) {
    co_return reading.explain(std::move(admission.error()));
  }
  if (admission->kind == Admission::Kind::replay) {
    Checked<Response> answer = co_await replay_local(call, reading, *admission);
    if (admission->is_remembered && (!answer || call.stream().has_peer_left())) {
      co_await report_unheard(call.ledger(), admission->ticket.operation, reading->intent.token);
    }
    co_return answer;
  }
  co_return json_response(200, go_ahead(reading, *admission));
}

}  // namespace picket::api
