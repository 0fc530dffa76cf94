#include "proxy/api/api.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "policy/base/units.hpp"
#include "policy/problem.hpp"

namespace picket::api {
namespace {

constexpr std::uint64_t max_body = 1 * mib;

/// The operation that the path names, or `none` for a path without one, if it fits the pattern.
std::optional<OperationId> match(std::string_view pattern, std::string_view path) {
  const auto [before, rest] = cut(pattern, '{');
  if (rest.empty()) {
    return pattern == path ? std::optional(OperationId::none) : std::nullopt;
  }
  const std::string_view after = cut(rest, '}').second;
  if (path.size() <= before.size() + after.size() || !path.starts_with(before) ||
      !path.ends_with(after)) {
    return std::nullopt;
  }
  return parse_operation_id(path.substr(before.size(), path.size() - before.size() - after.size()));
}

Checked<const Caller*> authorize(Audience audience, http::Exchange& client,
                                 std::span<const Secret> secrets) {
  static const Caller nobody{.role = Role::worker};
  if (audience == Audience::anyone || (audience == Audience::visitors && !secrets.empty())) {
    return &nobody;
  }
  LocalUsers users;
  if (secrets.empty()) {
    users = {.node = ::geteuid(), .peer = client.channel().stream().peer_user()};
  }
  auto caller = identify_api_caller(client.request().headers, secrets, users);
  if (caller && audience == Audience::operators && !(*caller)->is_operator()) {
    return operators_only(secrets);
  }
  return caller;
}

/// A body goes through a spool, so that many slow callers cannot fill the memory.
Async<Checked<Input>> read_input(http::Exchange& client, std::string_view query,
                                 http::SpoolSpace& space) {
  if (client.request().method != "POST") {
    co_return Input::of_query(query);
  }
  if (!query.empty()) {
    co_return Refusal(Code::bad_request, "a POST takes its fields in a JSON body, not in a query");
  }
  const Refusal too_large(Code::body_too_large, "the body is over " + format_size(max_body));
  if (client.body().framing().length > max_body) {
    co_return too_large;
  }
  http::Spool spool(space);
  while (!client.body().is_done()) {
    const auto piece = co_await client.read_body();
    if (!piece || spool.size() + piece->size() > max_body) {
      co_return piece ? too_large : piece.error();
    }
    if (const auto error = spool.append(*piece)) {
      co_return Refusal(Code::overloaded, error->message);
    }
  }
  std::string scratch;
  const auto body = spool.view(scratch);
  if (!body) {
    co_return Refusal(Code::overloaded, body.error().message);
  }
  co_return Input::of_body(*body);
}

}  // namespace

std::vector<Endpoint> endpoints() {
  std::vector<Endpoint> all;
  for (const auto& some : {task_endpoints(), fence_endpoints(), operation_endpoints(),
                           recovery_endpoints(), node_endpoints()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

Answer Api::dispatch(http::Exchange& client) {
  const RequestHead& head = client.request();
  const std::string_view method = head.method == "HEAD" ? "GET" : std::string_view(head.method);
  const auto target = Target::parse(head.target);
  if (!target) {
    co_return Refusal(Code::bad_request, target.error().message);
  }
  const std::string_view path = target->canonical;
  const auto endpoint = std::ranges::find_if(endpoints_, [&](const Endpoint& each) {
    return each.method == method && match(each.path, path);
  });
  const bool is_found = endpoint != endpoints_.end();

  const auto settings = services_.settings.get();
  const auto caller =
      authorize(is_found ? endpoint->audience : Audience::workers, client, settings->secrets);
  if (!caller) {
    co_return caller.error();
  }
  if (!is_found) {
    co_return Refusal(Code::not_found,
                      fmt::format("the API has no {} of {}", quote(method), quote(path)));
  }
  auto input = co_await read_input(client, target->query(), services_.spool_space);
  if (!input) {
    co_return input.error();
  }
  Call call{services_,
            pool_,
            client,
            **caller,
            std::move(*input),
            match(endpoint->path, path).value_or(OperationId::none)};
  co_return co_await endpoint->handle(call);
}

Async<> Api::handle(http::Exchange& client) {
  Checked<Response> answer = co_await dispatch(client);
  if (client.status() != 0) {
    co_return;
  }
  Response response = answer ? std::move(*answer) : problem_response(answer.error());
  response.head.headers.set("Cache-Control", "no-store");
  response.head.headers.set("X-Content-Type-Options", "nosniff");
  co_await client.send(std::move(response));
}

Async<> Api::reject(http::Exchange& client, Refusal refusal) {
  return client.send(problem_response(refusal));
}

}  // namespace picket::api
