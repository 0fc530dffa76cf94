#include "policy/refusal.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

namespace picket {
namespace {

constexpr std::string_view malformed = "http_request_error";
constexpr std::string_view denied = "http_request_denied";
constexpr std::string_view own_answer = "proxy_internal_response";

constexpr auto table = std::to_array<CodeInfo>({
    {Code::bad_request, "bad_request", 400, false, malformed, "Bad request",
     "Correct the request."},
    {Code::bad_token, "bad_token", 400, false, malformed, "Malformed fencing token",
     "Send one token, as decimal digits."},
    {Code::bad_key, "bad_key", 400, false, malformed, "Malformed idempotency key",
     "Send one key of 1 to 255 printable ASCII characters."},
    {Code::key_required, "key_required", 400, false, malformed, "Idempotency key required",
     "Send a key, and the same key with each retry."},
    {Code::fence_required, "fence_required", 400, false, malformed, "Fence name required",
     "Name the fence in a Fencing-Name header."},
    {Code::unauthorized, "unauthorized", 401, false, denied, "Secret required",
     "Send a secret from picket's configuration."},
    {Code::forbidden, "forbidden", 403, false, denied, "Forbidden",
     "Ask an operator for the access that you need."},
    {Code::not_found, "not_found", 404, false, malformed, "Not found",
     "Check the name, the path and the method."},
    {Code::in_flight, "in_flight", 409, true, own_answer, "Operation in flight",
     "Retry with the same key to get its answer."},
    {Code::task_held, "task_held", 409, true, own_answer, "Task held",
     "Try again when the lease has ended, or wait with wait_ms."},
    {Code::task_finished, "task_finished", 409, false, own_answer, "Task finished",
     "Move on; an operator can reopen the task."},
    {Code::conflict, "conflict", 409, false, own_answer, "Conflict with the present state",
     "Look at the present state before you try again."},
    {Code::response_gone, "response_gone", 410, false, own_answer, "Response not kept",
     "Do not send it again; read the result from the upstream."},
    {Code::stale_token, "stale_token", 412, false, denied, "Stale fencing token",
     "Stop this work: another worker has taken it over."},
    {Code::lease_ended, "lease_ended", 412, false, denied, "Lease ended",
     "Stop this work, or claim the task again."},
    {Code::no_claim, "no_claim", 412, false, denied, "No such claim",
     "Claim the task, and send the claim's token."},
    {Code::fence_mismatch, "fence_mismatch", 412, false, denied, "Wrong fence",
     "Write only to what your token is for."},
    {Code::body_too_large, "body_too_large", 413, false, malformed, "Body too large",
     "Send a smaller body."},
    {Code::headers_too_large, "headers_too_large", 431, false, malformed, "Headers too large",
     "Send fewer or shorter headers."},
    {Code::key_reused, "key_reused", 422, false, denied, "Key used for another request",
     "If this is a retry, repeat the first request exactly: under another key it could be carried "
     "out a second time."},
    {Code::key_other_credential, "key_other_credential", 422, false, denied,
     "Key used under another credential", "Retry with the first request's credential."},
    {Code::maybe_done, "maybe_done", 422, false, denied, "Write may have been made",
     "Say that you have heard of such a write, by its id in a Picket-Heard header or with `picket "
     "heard ID`, only if you will not make it again. Then go on, and send this request again only "
     "if it is meant to have a further effect."},
    {Code::step_limit, "step_limit", 422, false, denied, "Step used up",
     "Nothing was sent. Go on without this write, and do not try it in other words."},
    {Code::token_required, "token_required", 428, false, denied, "Fencing token required",
     "Send your token in a Fencing-Token header."},
    {Code::upstream_unreachable, "upstream_unreachable", 502, true, "destination_unavailable",
     "Upstream unreachable", "Retry later."},
    {Code::upstream_timeout, "upstream_unreachable", 504, true, "http_response_timeout",
     "Upstream unreachable", "Retry later."},
    {Code::fence_draining, "fence_draining", 503, true, own_answer, "Fence draining",
     "Retry later: earlier writes must end or settle first."},
    {Code::ledger_unavailable, "ledger_unavailable", 503, true, "proxy_internal_error",
     "Ledger unavailable", "Nothing was forwarded. Retry later."},
    {Code::overloaded, "overloaded", 503, true, "connection_limit_reached", "Overloaded",
     "Nothing was forwarded. Retry later."},
    {Code::outcome_unknown, "outcome_unknown", 504, false, "http_response_incomplete",
     "Outcome unknown", "The write may have happened: do not repeat it under a new key."},
});

constexpr bool is_in_order() {
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (static_cast<std::size_t>(table[index].code) != index) {
      return false;
    }
  }
  return table.back().code == Code::outcome_unknown;
}
static_assert(is_in_order(), "the table has one row for each code, in order");

}  // namespace

const CodeInfo& info(Code code) { return table[static_cast<std::size_t>(code)]; }

Refusal Refusal::with(std::string_view name, Json value) && {
  Json more = members ? *members : Json();
  more[name] = std::move(value);
  members = std::make_shared<const Json>(std::move(more));
  return std::move(*this);
}

std::string Refusal::detail() const {
  std::string text = fmt::format("{}. {}", cause, advice);
  if (text.front() >= 'a' && text.front() <= 'z') {
    text.front() = static_cast<char>(text.front() - 'a' + 'A');
  }
  return text;
}

}  // namespace picket
