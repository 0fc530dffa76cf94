#include "proxy/gateway/receive.hpp"

#include "policy/protocols/protocol.hpp"
#include "proxy/net/offload.hpp"

namespace picket::gateway {
namespace {

/// A body up to this size is hashed only when the fingerprint asks, which for JSON it does not.
constexpr std::uint64_t longest_unhashed = 32 * kib;

/// Gives the body's digest, if it is needed and was worth making on the way.
Async<Checked<std::optional<Digest>>> spool_body(http::Exchange& client, const Request& request,
                                                 NeedsBody needs, http::Spool& spool) {
  if (client.body().framing().length > needs.limit) {
    co_return body_too_large(request.route());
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
      co_return body_too_large(request.route());
    }
    if (const auto error = spool.append(*piece)) {
      co_return Refusal(Code::overloaded, error->message);
    }
    if (hasher) {
      hasher->append(*piece);
    }
  }
  co_return hasher ? std::optional(hasher->finish()) : std::nullopt;
}

/// The body is in memory only for as long as this takes.
void read_again(Received& received, NeedsBody needs, const std::optional<Digest>& digest) {
  const http::Spool& spool = known(received.body);
  const bool is_wanted = needs.needs_bytes || (needs.needs_digest && !digest);
  std::string scratch;
  const auto bytes =
      is_wanted && spool.size() <= Body::max_visible ? spool.view(scratch) : std::string_view();
  if (!bytes) {
    received.next = Refusal(Code::overloaded, bytes.error().message);
    return;
  }
  const config::Settings& settings = *received.settings;
  static_cast<Reading&>(received) =
      read_request(std::move(received.request.head), Body{spool.size(), *bytes, digest},
                   settings.routes, settings.secrets);
}

}  // namespace

Async<std::shared_ptr<Received>> receive(http::Exchange& client,
                                         std::shared_ptr<const config::Settings> settings,
                                         http::SpoolSpace& space) {
  // Most bodies come with their head, and then one reading is enough.
  const bool is_coded = client.request().headers.is_coded();  // and so may decode to a long one
  const auto at_hand = is_coded || client.awaits_invitation() ? std::nullopt : client.body().peek();
  const auto body = at_hand ? std::optional(Body{at_hand->size(), *at_hand}) : std::nullopt;
  auto received =
      std::make_shared<Received>(std::move(client.request()), body, std::move(settings));

  if (std::holds_alternative<Apply>(received->next)) {
    if (const auto error = received->body.emplace(space).append(client.body().poll().bytes)) {
      received->body.reset();
      received->next = Refusal(Code::overloaded, error->message);
    }
  } else if (const auto* const needs = std::get_if<NeedsBody>(&received->next)) {
    const auto digest =
        co_await spool_body(client, received->request, *needs, received->body.emplace(space));
    if (digest) {
      const auto work = [&] { read_again(*received, *needs, *digest); };
      co_await net::offload_if(is_coded || client.body().received() >= net::least_offloaded_bytes,
                               work);
    } else {
      received->body.reset();
      received->next = digest.error();
    }
  }
  co_return received;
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
