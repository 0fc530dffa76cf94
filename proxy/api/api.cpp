#include "proxy/api/api.hpp"

#include "policy/problem.hpp"

namespace picket::api {

Async<> Api::handle(http::Exchange& client) {
  const std::string_view path = cut(client.request().target, '?').first;
  if (path == "/readyz" && !services_.ledger.is_working()) {
    return reject(client, {Code::ledger_unavailable, "the ledger cannot be written"});
  }
  if (path == "/healthz" || path == "/readyz") {
    return client.send(make_response(200, "application/json", "{\"status\":\"ok\"}\n"));
  }
  return reject(client, {Code::not_found, "the API has no such call"});
}

Async<> Api::reject(http::Exchange& client, Refusal refusal) {
  return client.send(problem_response(refusal));
}

}  // namespace picket::api
