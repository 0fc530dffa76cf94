#pragma once

#include <memory>
#include <optional>

#include "policy/protocols/protocol.hpp"
#include "proxy/http/exchange.hpp"
#include "proxy/services/services.hpp"

namespace picket::gateway {

/// One request on its way through the gateway. It is shared, since an attempt can outlive the
/// exchange with its client.
struct Passage {
  Passage(Services& node, http::Pool& loop_pool, std::shared_ptr<const config::Settings> in_force,
          Request located)
      : services(node),
        pool(loop_pool),
        settings(std::move(in_force)),
        request(std::move(located)),
        protocol(protocol::make_protocol(request, settings->routes)),
        body(node.spool_space) {}

  const Route& route() const { return request.route(); }
  const http::Endpoint& endpoint() const { return settings->endpoint(route()); }

  Services& services;
  http::Pool& pool;
  std::shared_ptr<const config::Settings> settings;
  Request request;
  std::unique_ptr<protocol::Protocol> protocol;
  const Caller* caller = nullptr;
  Intent intent;

  http::Spool body;
  bool has_whole_body = false;
  std::optional<Digest> body_digest;  // if it was hashed as it arrived

  telemetry::RequestLog log;
};

}  // namespace picket::gateway
