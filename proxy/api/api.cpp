#include "proxy/api/api.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "policy/base/units.hpp"
#include "policy/problem.hpp"
#include "proxy/net/budgets.hpp"
#include "proxy/net/offload.hpp"

namespace picket::api {
namespace {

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
Async<std::optional<Refusal>> read_body(http::Exchange& client, http::Spool& spool,
                                        std::uint64_t max_body) {
  const Refusal too_large(Code::body_too_large, "the body is over " + format_size(max_body));
  if (client.body().framing().length > max_body) {
    co_return too_large;
  }
  while (!client.body().is_done()) {
    const auto piece = co_await client.read_body();
    if (!piece || spool.size() + piece->size() > max_body) {
      co_return piece ? too_large : piece.error();
    }
    const auto error = co_await spool.append(*piece);
    if (error) {
      co_return Refusal(Code::overloaded, error->message);
    }
  }
  co_return std::nullopt;
}

/// Takes what it needs to parse the body and to hold the ledger's answer.
Async<bool> make_room(Room& room, Weight weight, std::uint64_t body, const net::Stream& client) {
  constexpr std::uint64_t page_bytes = 8 * mib;
  const std::uint64_t work = (weight == Weight::page ? page_bytes : 0) +
                             (body > net::Memory::small ? net::Memory::weight_of_parsing(body) : 0);
  if (work > 0) {
    room.work = co_await net::memory.work.take(work, net::while_client_waits(client));
  }
  co_return work == 0 || room.work;
}

Async<Checked<Input>> read_input(http::Exchange& client, std::string_view query,
                                 const Endpoint& endpoint, Room& room, http::SpoolSpace& space) {
  const bool is_post = client.request().method == "POST";
  if (is_post && !query.empty()) {
    co_return Refusal(Code::bad_request, "a POST takes its fields in a JSON body, not in a query");
  }
  http::Spool spool(space);
  if (is_post) {
    const auto refusal = co_await read_body(client, spool, endpoint.max_body);
    if (refusal) {
      co_return *refusal;
    }
  }
  const bool has_room =
      co_await make_room(room, endpoint.weight, spool.size(), client.channel().stream());
  if (!has_room) {
    co_return refuse_for_memory();
  }
  std::string scratch;
  const auto body = co_await spool.view(scratch);
  if (!body) {
    co_return Refusal(Code::overloaded, body.error().message);
  }
  std::optional<Input> input;
  const auto work = [&] { input = is_post ? Input::of_body(*body) : Input::of_query(query); };
  co_await net::offload_if(body->size() > 1 * mib, work);
  co_return std::move(known(input));
}

/// Gives up `room` first, so that a slow client holds up no other call.
Async<> send_answer(http::Exchange& client, Response response, Room room, http::SpoolSpace& space) {
  const std::uint64_t size = response.body.size();
  const net::Share leaving = net::memory.leaving.try_take(size);
  http::Spool spool(space);
  std::optional<Error> error;
  if (!leaving && client.request().method != "HEAD") {
    error = co_await spool.append(response.body);
  }
  // A list can be asked for again, but a client must hear of a change, in whatever memory it has.
  if (error && client.request().method == "GET" && size > net::Memory::small) {
    response = problem_response(Refusal(Code::overloaded, error->message));
  }
  room.work = {};
  room.card.shrink_to(error ? size : 0);
  if (spool.size() == 0) {
    co_await client.send(std::move(response));
    co_return;
  }
  std::string().swap(response.body);
  co_await client.send(std::move(response.head), spool, size);
}

}  // namespace

std::vector<Endpoint> endpoints() {
  std::vector<Endpoint> all;
  for (const auto& some : {claim_endpoints(), task_endpoints(), fence_endpoints(),
                           operation_endpoints(), bulk_endpoints(), attempt_endpoints(),
                           recovery_endpoints(), overview_endpoints(), node_endpoints()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

Answer Api::dispatch(http::Exchange& client, Room& room) {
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
  auto input = co_await read_input(client, target->query(), *endpoint, room, services_.spool_space);
  if (!input) {
    co_return input.error();
  }
  Call call{services_,
            pool_,
            client,
            **caller,
            std::move(*input),
            match(endpoint->path, path).value_or(OperationId::none),
            room};
  co_return co_await endpoint->handle(call);
}

Async<> Api::handle(http::Exchange& client) {
  Room room;
  Checked<Response> answer = co_await dispatch(client, room);
  if (client.status() != 0) {
    co_return;
  }
  Response response = answer ? std::move(*answer) : problem_response(answer.error());
  response.head.headers.set("Cache-Control", "no-store");
  response.head.headers.set("X-Content-Type-Options", "nosniff");
  co_await send_answer(client, std::move(response), std::move(room), services_.spool_space);
}

Async<> Api::reject(http::Exchange& client, Refusal refusal) {
  return client.send(problem_response(refusal));
}

}  // namespace picket::api
