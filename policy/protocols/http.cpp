// Plain HTTP, of which WebDAV is a part on every route.

#include "policy/problem.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/protocols/webdav.hpp"
#include "policy/routing/credential.hpp"
#include "policy/routing/fingerprint.hpp"
#include "policy/routing/intent.hpp"

namespace picket {
namespace {

class Http final : public Protocol {
 public:
  std::optional<Refusal> locate(Request& request, const Routes& routes) const override {
    return webdav::locate(request, routes);
  }

  std::optional<Refusal> check(const Request& request, const Routes& routes) const override {
    return webdav::check(request, routes);
  }
};

}  // namespace

const Protocol& plain_http() {
  static const Http protocol;
  return protocol;
}

Checked<std::optional<Key>> Protocol::usual_key(const Parts& request) const {
  return read_key_header(request.headers(), key_header);
}

bool Protocol::compares_by_value(const Parts& request) const {
  return is_json_type(request.media_type()) || request.media_type() == form_type;
}

std::unique_ptr<BodyHasher> Protocol::make_hasher(const Headers& request) const {
  return make_body_hasher(request);
}

Digest Protocol::fingerprint(const Request& request, const Parts& parts, Version version) const {
  return picket::fingerprint(request, parts, version);
}

std::string Protocol::credential(const Request& request, const Intent& /*intent*/,
                                 Version version) const {
  const RequestHead& head = request.head;
  const Route& route = request.route();
  const bool has_logged_in = head.login && !head.headers.has("Authorization");
  if (version == Version::first || (!has_logged_in && !route.lends())) {
    return credential_of(head.headers, version);
  }
  Headers as_known = head.headers;
  if (has_logged_in) {
    as_known.add("Authorization", *head.login);
  }
  // What is lent may be renewed, and what the client has sent in its place is dropped.
  for (std::size_t index = 0; index < route.set_headers.size(); ++index) {
    as_known.set(route.set_headers[index].name, "lent");
  }
  return credential_of(as_known, version);
}

void Protocol::adjust(const Request& request, Headers& forwarded) const {
  webdav::adjust(request, forwarded);
}

Response Protocol::refusal(const Request& /*request*/, const Refusal& refusal) const {
  return problem_response(refusal);
}

}  // namespace picket
