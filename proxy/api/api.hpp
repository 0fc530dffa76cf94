#pragma once

#include "proxy/gateway/services.hpp"
#include "proxy/http/server.hpp"

namespace picket::api {

/// The API listener's handler.
class Api final : public http::Handler {
 public:
  explicit Api(gateway::Services& services) : services_(services) {}

  Async<> handle(http::Exchange& client) override;
  Async<> reject(http::Exchange& client, Refusal refusal) override;

 private:
  gateway::Services& services_;
};

}  // namespace picket::api
