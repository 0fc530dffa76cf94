#pragma once

#include "proxy/api/call.hpp"
#include "proxy/http/server.hpp"

namespace picket::api {

/// Every call that the API has.
std::vector<Endpoint> endpoints();

/// The API listener's handler on one loop.
class Api final : public http::Handler {
 public:
  Api(Services& services, http::Pool& pool) : services_(services), pool_(pool) {}

  Async<> handle(http::Exchange& client) override;
  Async<> reject(http::Exchange& client, Refusal refusal) override;

 private:
  Answer dispatch(http::Exchange& client, Room& room);

  Services& services_;
  http::Pool& pool_;
  std::vector<Endpoint> endpoints_ = endpoints();
};

}  // namespace picket::api
