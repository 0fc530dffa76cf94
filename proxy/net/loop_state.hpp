#pragma once

// For net/ only: this is where Asio comes in.

#include <boost/asio/io_context.hpp>
#include <cstddef>
#include <optional>
#include <unordered_set>

#include "proxy/net/loop.hpp"
#include "proxy/net/poller.hpp"

namespace picket::net {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Executor = asio::io_context::executor_type;

struct Loop::State {
  std::unordered_set<Waker::State*> wakers;  // outlives `context`, whose handlers own wakers
  asio::io_context context{1};
  Poller poller{context};
  std::vector<std::coroutine_handle<>> at_end_of_turn;
  std::size_t running = 0;
  std::optional<Instant> stopped_at;

  void end_if_idle() {
    if (stopped_at && running == 0) {
      context.stop();
    }
  }
};

inline Executor executor() { return Loop::current().state().context.get_executor(); }

}  // namespace picket::net
