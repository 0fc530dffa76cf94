#include "policy/problem.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace picket {
namespace {

/// The kinds of error for which Stripe's and OpenAI's SDKs have an exception class.
std::string_view sdk_error_type(const CodeInfo& row) {
  if (row.code == Code::key_reused || row.code == Code::key_other_credential) {
    return "idempotency_error";
  }
  return row.status < 500 ? "invalid_request_error" : "api_error";
}

}  // namespace

Response problem_response(const Refusal& refusal) {
  const CodeInfo& row = info(refusal.code);
  const std::string detail = refusal.detail();
  Json json = {{"type", fmt::format("urn:picket:error:{}", row.name)},
               {"title", row.title},
               {"status", row.status},
               {"detail", detail},
               {"message", detail},  // which Octokit shows, given a charset
               {"code", row.name}};
  if (refusal.operation != OperationId::none) {
    json["operation"] = to_string(refusal.operation);
  }
  if (refusal.members) {
    json.update(*refusal.members);
  }
  // Without this member stripe-node takes a refusal for a success.
  json["error"] = {{"type", sdk_error_type(row)}, {"code", row.name}, {"message", detail}};

  Response response =
      make_response(row.status, "application/problem+json; charset=utf-8", dump(json) + '\n');
  add_refusal_headers(response.head.headers, refusal);
  return response;
}

void add_refusal_headers(Headers& headers, const Refusal& refusal) {
  const CodeInfo& row = info(refusal.code);
  const std::string_view should_retry = refusal.should_retry ? "true" : "false";
  headers.add("Picket-Error", row.name);
  headers.add("Proxy-Status",
              fmt::format("picket; error={}; details=\"{}\"", row.proxy_status, row.name));
  headers.add("X-Should-Retry", should_retry);
  headers.add("Stripe-Should-Retry", should_retry);
  headers.add("Cache-Control", "no-store");
  if (refusal.should_retry) {
    headers.add("Retry-After", "1");
  }
  if (refusal.code == Code::unauthorized) {
    headers.add("WWW-Authenticate", "Bearer realm=\"picket\"");
  }
  if (refusal.operation != OperationId::none) {
    headers.add("Picket-Operation", to_string(refusal.operation));
  }
}

}  // namespace picket
