// The calls on operations.

#include "proxy/api/call.hpp"
#include "proxy/api/verdict.hpp"
#include "proxy/http/framing.hpp"
#include "proxy/ledger/queries/replays.hpp"

namespace picket::api {
namespace {

Headers read_headers(Input& fields) {
  Headers headers;
  for (const std::string& name : fields.fields()) {
    const std::string value = fields.text(name, 8 * kib).value_or("");
    if (!is_http_token(name) || !is_header_value(value)) {
      fields.fail(name, "is not a well-formed header");
    } else if (headers.bytes() + name.size() + value.size() > http::max_request_head) {
      fields.fail(name, "takes the headers over " + format_size(http::max_request_head));
    } else {
      headers.add(name, trim(value));
    }
  }
  remove_hop_by_hop(headers);
  headers.remove("Content-Length");
  return headers;
}

std::shared_ptr<const Response> read_response(Input& input) {
  auto fields = input.object("response");
  if (!fields) {
    return nullptr;
  }
  fields->require({"status"});
  Response response{
      .head = {.status = static_cast<unsigned>(fields->integer("status", 200, 599).value_or(200))},
      .body = fields->text("body", 1 * mib).value_or("")};
  if (is_bodiless(response.head.status) && !response.body.empty()) {
    fields->fail("body", "cannot go with this status");
  }
  if (auto headers = fields->object("headers")) {
    response.head.headers = read_headers(*headers);
    fields->absorb(*headers);
  }
  input.absorb(*fields);
  return std::make_shared<const Response>(std::move(response));
}

Answer list_operations(Call& call) {
  const ledger::OperationFilter filter{call.caller, call.selection(), call.cursor(), call.limit()};
  return call.show(ledger::list_operations, filter);
}

/// Reads its response first, if that was too long for the ledger's thread.
Answer answer_with_card(Call& call, Checked<ledger::OperationCard> card) {
  if (card && card->kept.far_bytes > 0) {
    const auto response = co_await call.ledger().ask(ledger::read_response, call.operation);
    if (!response) {
      co_return response.error();
    }
    card->kept.response = *response;
  }
  co_return answer_with(card, View{call.caller});
}

Answer show(Call& call) {
  const ledger::OperationName name{call.caller, call.operation};
  auto card = co_await call.ask(ledger::show_operation, name);
  co_return co_await answer_with_card(call, std::move(card));
}

Answer resolve(Call& call) {
  const Verdict verdict = read_verdict(call.input, call.caller, call.operation);
  auto card = co_await call.ask(ledger::resolve, verdict);
  co_return co_await answer_with_card(call, std::move(card));
}

Answer abandon(Call& call) {
  call.input.require({"note"});
  return call.show(ledger::abandon, {call.caller, call.operation,
                                     call.input.text("note", max_note_bytes).value_or("")});
}

}  // namespace

Verdict read_verdict(Input& input, const Caller& caller, OperationId operation) {
  input.require({"outcome", "note"});
  Verdict verdict{.caller = caller,
                  .operation = operation,
                  .is_applied = input.word<Ruled>("outcome") == Ruled::applied,
                  .note = input.text("note", max_note_bytes).value_or(""),
                  .response = read_response(input),
                  .if_state = input.word<State>("if_state"),
                  .if_attempt = input.integer("if_attempt", 0, 0xffff'ffff)};
  if (verdict.response && !verdict.is_applied) {
    input.fail("response", R"(goes only with the outcome "applied")");
  }
  return verdict;
}

std::vector<Endpoint> operation_endpoints() {
  return {
      {"GET", "/v1/operations", Audience::workers, list_operations, Weight::page},
      {"GET", "/v1/operations/{id}", Audience::workers, show, Weight::page},
      {"POST", "/v1/operations/{id}/resolve", Audience::operators, resolve, Weight::page},
      {"POST", "/v1/operations/{id}/abandon", Audience::operators, abandon, Weight::page},
  };
}

}  // namespace picket::api
