#include "proxy/http/fetch.hpp"

#include "policy/base/units.hpp"
#include "proxy/http/call.hpp"
#include "proxy/net/budgets.hpp"

namespace picket::http {
namespace {

/// What is left of a timeout that began at `start`.
net::Timeout rest_of(const Fetch& request, net::Instant start) {
  const auto spent =
      request.sink ? Duration{} : std::chrono::floor<Duration>(net::Clock::now() - start);
  return {std::max(request.timeout.span - spent, Duration{}), request.timeout.grace};
}

Async<std::optional<Error>> read_rest(Call& call, const Fetch& request, net::Instant start,
                                      Response& response) {
  net::Share room;
  for (bool is_last = false; !is_last;) {
    const auto piece = co_await call.read_body(rest_of(request, start));
    if (!piece) {
      co_return Error{piece.error().cause};
    }
    is_last = piece->status == Piece::Status::last;
    if (request.sink && response.head.status == 200) {
      if (auto error = request.sink(piece->bytes)) {
        co_return error;
      }
    } else if (response.body.append(piece->bytes).size() > request.max_answer) {
      co_return Error{"the answer is over " + format_size(request.max_answer)};
    } else if (request.is_one_of_many && response.body.size() > net::Memory::small &&
               !room.add(net::memory.bodies.try_take(piece->bytes.size()))) {
      co_return Error{std::string(net::no_memory)};
    }
    if (!is_last && rest_of(request, start).span == Duration{}) {
      co_return Error{"the answer took over " + format_duration(request.timeout.span)};
    }
  }
  co_return std::nullopt;
}

}  // namespace

Async<Result<Response, FetchError>> fetch(Pool& pool, const Fetch& request) {
  const net::Instant start = net::Clock::now();
  auto connection = co_await pool.acquire(request.endpoint, Reuse::careful, request.timeout);
  if (!connection) {
    co_return FetchError{connection.error().cause};
  }
  TextSource body(request.body ? std::string_view(*request.body) : "");
  const Framing framing = request.body ? Framing::of_length(request.body->size()) : Framing{};
  Call call(pool, request.endpoint, std::move(*connection), request.head, framing, body);
  Response response{.head = {.status = 100}};
  while (response.head.status < 200) {
    auto head = co_await call.read_head(rest_of(request, start));
    if (!head) {
      co_return FetchError{head.error().cause, head.error().kind == Lost::Kind::broken};
    }
    if (head->status < 200 && rest_of(request, start).span == Duration{}) {
      co_return FetchError{"no final answer came in time"};
    }
    response.head = std::move(*head);
  }
  auto error = co_await read_rest(call, request, start, response);
  if (error) {
    co_return FetchError{error->message};
  }
  remove_hop_by_hop(response.head.headers);
  co_return response;
}

}  // namespace picket::http
