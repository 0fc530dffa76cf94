// The calls of a process that carries an attempt out itself, as `picket once` and `picket mcp` do.

#include <nlohmann/json.hpp>

#include "policy/base/base64.hpp"
#include "proxy/api/local_calls.hpp"
#include "proxy/ledger/commands/local_attempts.hpp"
#include "proxy/ledger/commands/reruns.hpp"
#include "proxy/net/offload.hpp"
#include "proxy/services/unheard.hpp"

namespace picket::api {
namespace {

/// A message and its answer, or a command's output in base64.
constexpr std::uint64_t most_attempt_bytes = 2 * Body::max_visible + 1 * mib;

/// The ends that a runner can name.
enum class LocalEnd : std::uint8_t { completed, not_applied, unknown };

constexpr auto spellings(LocalEnd /*tag*/) {
  return std::to_array<std::string_view>({"completed", "not_applied", "unknown"});
}

LocalTicket read_ticket(Input& input) {
  input.require({"ticket"});
  const auto ticket = LocalTicket::parse(input.text("ticket", max_label_bytes).value_or(""));
  if (!ticket) {
    input.fail("ticket", "must be one that POST /v1/attempts has given");
  }
  return ticket.value_or(LocalTicket{});
}

/// A runner that dies while its renewal waits has left its client without an answer. So that is
/// known at once, and not only from its silence.
Answer renew_attempt(Call& call) {
  const ledger::Patience patience = call.patience();
  const LocalTicket ticket = read_ticket(call.input);
  const auto attempt = co_await call.ask(ledger::renew_local_attempt, ticket);
  if (!attempt) {
    co_return attempt.error();
  }
  if (patience.span > Duration{}) {
    net::Stream& runner = call.stream();
    runner.on_leaving([&ledger = call.ledger(), id = ticket.operation, token = attempt->token] {
      net::Loop::current().spawn(report_unheard(ledger, id, token));
    });
    [[maybe_unused]] const auto ended =
        co_await call.ledger().ask(ledger::await_local_attempt, ticket, patience);
    runner.on_leaving({});
  }
  const Json json = {{"state", spell(attempt->state)}};
  co_return json_response(200, json);
}

/// Reads an end that the runner has judged itself.
std::optional<Report> read_named_end(Input& input, const Routes& routes) {
  const auto end = input.word<LocalEnd>("outcome");
  const auto cause = input.text("cause", max_note_bytes);
  auto output = base64_decode(input.text("output", most_attempt_bytes).value_or(""));
  const bool is_cut = input.boolean("cut").value_or(false);
  if (!output) {
    input.fail("output", "must be base64");
  }
  if (!end || !output) {
    return std::nullopt;
  }
  if (end == LocalEnd::completed) {
    return report_of_success({std::move(*output), is_cut}, routes);
  }
  return Report{.state = end == LocalEnd::unknown ? State::unknown : State::not_applied,
                .cause = cause.value_or("the process that carried it out has said so")};
}

Answer report_attempt(Call& call) {
  Input& input = call.input;
  const auto settings = call.services.settings.get();
  ledger::LocalReport end{read_ticket(input)};
  const auto work = [&] {
    const LocalCall local = read_local_call(call);
    const std::optional<std::string> result = input.json("result");
    const std::optional<Report> named = read_named_end(input, settings->routes);
    if (named.has_value() == local.server.has_value()) {
      input.fail("outcome", R"(or the field "message" must be given, and not both)");
    } else {
      end.report = named
                       ? *named
                       : LocalReading(local, settings->routes, settings->secrets).report_on(result);
    }
  };
  co_await net::offload_if(call.client.body().received() >= net::least_offloaded_bytes, work);
  const auto done = co_await call.ask(ledger::report_local_attempt, end);
  if (!done) {
    co_return done.error();
  }
  const Json json = {{"state", spell(end.report.state)}};
  co_return json_response(200, json);
}

Answer record_local_read(Call& call) {
  Input& input = call.input;
  const auto settings = call.services.settings.get();
  std::optional<LocalReading> read;
  std::shared_ptr<const Response> response;
  const auto work = [&] {
    input.require({"server", "task"});
    const LocalCall local = read_local_call(call);
    const std::optional<std::string> result = input.json("result");
    if (!input.problem() &&
        read.emplace(local, settings->routes, settings->secrets)->intent.recorded_read) {
      response = read->to_record(result);
    }
  };
  co_await net::offload_if(call.client.body().received() >= net::least_offloaded_bytes, work);
  if (auto refusal = input.problem()) {
    co_return *refusal;
  }
  if (response) {
    const Intent& intent = known(read)->intent;
    if (auto refusal = call.caller.check(*intent.fence())) {
      co_return *refusal;
    }
    const AnsweredRead answered{intent, known(read)->request.route().keep_response, response};
    const auto done = co_await call.ledger().ask(ledger::record_read, answered);
    if (!done) {
      co_return done.error();
    }
  }
  co_return json_response(200, Json::object());
}

Answer say_unheard(Call& call) {
  Input& input = call.input;
  input.require({"operation", "task", "token"});
  const auto id = parse_operation_id(input.text("operation", max_label_bytes).value_or(""));
  if (!id) {
    input.fail("operation", "must be an id like op_7");
  }
  const ledger::LocalUnheard unheard{id.value_or(OperationId::none),
                                     input.fence("task").value_or(FenceName{}),
                                     input.token("token").value_or(Token::none)};
  if (auto refusal = input.problem() ? input.problem() : call.caller.check(unheard.task)) {
    co_return *refusal;
  }
  const auto done = co_await call.ask(ledger::report_local_unheard, unheard);
  co_return answer_with(done, [](Done /*nothing*/) { return Json::object(); });
}

}  // namespace

std::vector<Endpoint> attempt_endpoints() {
  return {
      {"POST", "/v1/attempts", Audience::workers, begin_local, Weight::little, most_attempt_bytes},
      {"POST", "/v1/attempts/renew", Audience::workers, renew_attempt},
      {"POST", "/v1/attempts/report", Audience::workers, report_attempt, Weight::little,
       most_attempt_bytes},
      {"POST", "/v1/attempts/record", Audience::workers, record_local_read, Weight::little,
       most_attempt_bytes},
      {"POST", "/v1/attempts/unheard", Audience::workers, say_unheard},
  };
}

}  // namespace picket::api
