#pragma once

#include "policy/routing/recent_digests.hpp"
#include "proxy/gateway/receive.hpp"
#include "proxy/http/server.hpp"
#include "proxy/services/services.hpp"

namespace picket::gateway {

/// The proxy listener's handler on one loop.
class Gateway final : public http::Handler {
 public:
  Gateway(Services& services, http::Pool& pool) : services_(services), pool_(pool) {}

  Async<> handle(http::Exchange& client) override;
  Async<> reject(http::Exchange& client, Refusal refusal) override;

 private:
  Async<telemetry::Served> conduct(const std::shared_ptr<Received>& received,
                                   http::Exchange& client, std::string_view& would,
                                   net::Share room = {});
  void account(telemetry::RequestLog& log, const http::Exchange& client);

  Services& services_;
  http::Pool& pool_;
  RecentDigests recent_digests_;
};

}  // namespace picket::gateway
