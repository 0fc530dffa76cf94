#include "proxy/http/tunnel.hpp"

namespace picket::http {
namespace {

/// Copies until it cannot go on, and says why. `closed` is passed on to the receiver.
net::Io copy(Channel& from, Channel& to) {
  net::Io status = to.flush();
  while (status == net::Io::ok) {
    if (from.input().empty()) {
      status = from.fill();
    } else {
      to.queue_body(from.input(), false, false);
      from.consume(from.input().size());
      status = to.flush();
    }
  }
  if (status == net::Io::closed) {
    to.stream().close_sending();
  }
  return status;
}

}  // namespace

Async<> tunnel(Channel& one, Channel& other, net::Timeout idle) {
  net::Io there = net::Io::blocked;
  net::Io back = net::Io::blocked;
  for (bool is_ready = true; is_ready;) {
    there = there == net::Io::blocked ? copy(one, other) : there;
    back = back == net::Io::blocked ? copy(other, one) : back;
    if (there == net::Io::failed || back == net::Io::failed ||
        (there == net::Io::closed && back == net::Io::closed)) {
      break;
    }
    is_ready = co_await one.stream().changed_or(other.stream(), net::Deadline(idle));
  }
}

}  // namespace picket::http
