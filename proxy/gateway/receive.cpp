#include "proxy/gateway/receive.hpp"

#include "policy/message/coding.hpp"
#include "policy/protocols/protocol.hpp"
#include "proxy/net/budgets.hpp"
#include "proxy/net/offload.hpp"

namespace picket::gateway {
namespace {

/// A body up to this size is hashed only when the fingerprint asks, which for JSON it does not.
constexpr std::uint64_t longest_unhashed = 32 * kib;

/// Gives the body's digest, if it is needed and was worth making on the way.
Async<Checked<std::optional<Digest>>> spool_body(http::Exchange& client, const Request& request,
                                                 NeedsBody needs, http::Spool& spool) {
  if (client.body().framing().length > needs.limit) {
    co_return body_too_large(request);
  }
  const bool is_short = client.body().framing().size().value_or(UINT64_MAX) <= longest_unhashed;
  const auto hasher = needs.needs_digest && !is_short
                          ? request.protocol().make_hasher(request.head.headers)
                          : nullptr;
  while (!client.body().is_done()) {
    const auto piece = co_await client.read_body();
    if (!piece) {
      co_return piece.error();
    }
    // What has been read of an observed body cannot be put back, so all of it is read.
    if (spool.size() + piece->size() > needs.limit && !request.is_observed) {
      co_return body_too_large(request);
    }
    const auto error = co_await spool.append(*piece);
    if (error) {
      co_return Refusal(Code::overloaded, error->message);
    }
    if (hasher) {
      hasher->append(*piece);
    }
  }
  co_return hasher ? std::optional(hasher->finish()) : std::nullopt;
}

/// The body is in memory only for as long as this takes.
Async<std::optional<Error>> read_again(Received& received, NeedsBody needs,
                                       const std::optional<Digest>& digest,
                                       const net::Stream& client) {
  const http::Spool& spool = known(received.body);
  const Headers& headers = received.request.head.headers;
  const bool is_wanted =
      (needs.needs_bytes || (needs.needs_digest && !digest)) && spool.size() <= Body::max_visible;
  net::Share room;
  std::string scratch;
  Result<std::string_view> bytes = std::string_view();
  bool is_heavy = is_wanted && spool.size() >= net::least_offloaded_bytes;
  if (is_wanted && !is_heavy) {
    bytes = co_await spool.view(scratch);
    is_heavy = bytes && !is_light(headers, *bytes);
  }
  // Of a body that is too large to look into, the route may keep the start.
  const std::uint64_t size = is_wanted ? spool.size() : std::min(needs.needed_start, spool.size());
  if (is_heavy || (!is_wanted && size > 0)) {
    std::string().swap(scratch);
    room = co_await net::memory.take_to_parse(headers.is_coded() ? Body::max_visible : size,
                                              net::while_client_waits(client));
    if (!room) {
      co_return Error{std::string(net::no_memory)};
    }
    if (is_wanted) {
      bytes = co_await spool.view(scratch);
    } else {
      const auto error = co_await spool.read(0, size, scratch);
      bytes = error ? Result<std::string_view>(*error) : std::string_view(scratch);
    }
  }
  if (!bytes) {
    co_return bytes.error();
  }
  const config::Settings& settings = *received.settings;
  const auto work = [&] {
    static_cast<Reading&>(received) =
        read_request(std::move(received.request.head), Body{spool.size(), *bytes, digest},
                     settings.routes, settings.secrets);
  };
  co_await net::offload_if(is_heavy, work);
  co_return std::nullopt;
}

/// While the write is under way, the node and its ledger each have a copy.
void make_room_for_excerpt(Received& received) {
  const std::optional<Excerpt>& kept = received.intent.excerpt;
  const std::uint64_t bytes = kept ? kept->query.size() + kept->body.size() : 0;
  if (bytes > 4 * kib && !received.excerpt_room.add(net::memory.bodies.try_take(2 * bytes))) {
    received.next = Refusal(Code::overloaded, std::string(net::no_memory));
  }
}

}  // namespace

Async<std::shared_ptr<Received>> receive(http::Exchange& client,
                                         std::shared_ptr<const config::Settings> settings,
                                         http::SpoolSpace& space, RecentDigests& recent_digests) {
  // Most bodies come with their head, and then one reading is enough.
  const bool is_coded = client.request().headers.is_coded();  // and so may decode to a long one
  const auto at_hand = is_coded || client.awaits_invitation() ? std::nullopt : client.body().peek();
  const auto body = at_hand ? std::optional(Body{at_hand->size(), *at_hand}) : std::nullopt;
  auto received = std::make_shared<Received>(std::move(client.request()), body, std::move(settings),
                                             recent_digests);

  if (std::holds_alternative<Apply>(received->next)) {
    const std::string_view bytes = client.body().poll().bytes;
    std::optional<Error> error;
    if (!received->body.emplace(space).append_in_memory(bytes)) {
      error = co_await received->body->append(bytes);
    }
    if (error) {
      received->body.reset();
      received->next = Refusal(Code::overloaded, error->message);
    }
  } else if (const auto* const needs = std::get_if<NeedsBody>(&received->next)) {
    const auto digest =
        co_await spool_body(client, received->request, *needs, received->body.emplace(space));
    if (digest) {
      const auto error = co_await read_again(*received, *needs, *digest, client.channel().stream());
      if (error) {
        received->next = Refusal(Code::overloaded, error->message);
      }
    } else {
      received->body.reset();
      received->next = digest.error();
    }
  }
  make_room_for_excerpt(*received);
  co_return received;
}

bool is_light(const Headers& headers, std::string_view body) {
  if (body.size() >= net::least_offloaded_bytes || body.empty() || !headers.is_coded()) {
    return body.size() < net::least_offloaded_bytes;
  }
  if (headers.codings().size() > 1) {
    return false;  // what lies between two codings is not seen piece by piece
  }
  std::uint64_t size = 0;
  decode_body(headers, body, [&](std::string_view piece) {
    return (size += piece.size()) < net::least_offloaded_bytes ? std::nullopt
                                                               : std::optional(Error{});
  });
  return size < net::least_offloaded_bytes;
}

Peer peer_of(http::Exchange& client) {
  return {client.peer(), client.channel().stream().is_tls(), client.awaits_invitation()};
}

void end_with(Headers trailers, const Request& request, http::Exchange& client) {
  if (trailers.size() > 0) {
    adapt_fields(trailers, request, peer_of(client));
    client.set_trailers(trailers);
  }
}

}  // namespace picket::gateway
