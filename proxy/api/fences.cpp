// The calls on fences, and the audit trail.

#include "proxy/api/call.hpp"

namespace picket::api {
namespace {

FenceMove read_move(Call& call, Token least) {
  call.input.require({"fence", "token"});
  return {call.caller, call.input.fence("fence").value_or(FenceName{}),
          call.input.token("token", least).value_or(Token::none)};
}

Checked<Response> answer_move(const Checked<Done>& done, const FenceMove& move) {
  return answer_with(done, [&](Done /*nothing*/) {
    return Json{{"fence", move.fence.text}, {"kind", "outside"}, {"token", number(move.token)}};
  });
}

Answer raise(Call& call) {
  const FenceMove move = read_move(call, Token{1});
  const ledger::Patience patience = call.patience();
  call.room = {};  // it may wait for hours
  const auto done = co_await call.ask(ledger::raise_fence, move, patience);
  co_return answer_move(done, move);
}

Answer reset(Call& call) {
  FenceMove move = read_move(call, Token::none);
  call.input.require({"note"});
  move.note = call.input.text("note", max_note_bytes).value_or("");
  const auto done = co_await call.ask(ledger::reset_fence, move);
  co_return answer_move(done, move);
}

Answer list_fences(Call& call) { return call.show(ledger::list_fences, call.names("fence")); }

Answer events(Call& call) {
  call.input.ignore_empty({"fence", "kind"});
  const ledger::EventFilter filter{
      call.caller,  call.input.fence("fence"), call.input.word<EventKind>("kind"), call.cursor(),
      call.limit(), call.input.period()};
  return call.show(ledger::list_events, filter);
}

}  // namespace

std::vector<Endpoint> fence_endpoints() {
  return {
      {"GET", "/v1/fences", Audience::workers, list_fences, Weight::page},
      {"POST", "/v1/fences/raise", Audience::workers, raise},
      {"POST", "/v1/fences/reset", Audience::operators, reset},
      {"GET", "/v1/events", Audience::operators, events, Weight::page},
  };
}

}  // namespace picket::api
