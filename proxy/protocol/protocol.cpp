#include "proxy/protocol/protocol.hpp"

#include "policy/problem.hpp"
#include "policy/request/credential.hpp"
#include "policy/request/fingerprint.hpp"
#include "policy/state/outcome.hpp"

namespace picket::protocol {

bool Protocol::reads_body() const {
  return templates_use_body(request_.route()) &&
         (picket::is_write(request_.head.method) || request_.head.headers.has(token_header));
}

Checked<Intent> Protocol::identify() {
  const bool writes = is_write();
  const auto acted_on = places();
  if (!acted_on) {
    return acted_on.error();
  }
  auto intent = read_fencing(request_, *acted_on, writes);
  const Route& route = request_.route();
  if (!intent || !writes || route.key == KeyRule::off) {
    return intent;
  }
  auto key = route.key_from ? build_key(*route.key_from, request_, intent->fence()) : usual_key();
  if (!key) {
    return key.error();
  }
  return with_key(std::move(*intent), std::move(*key), request_);
}

bool Protocol::is_write() { return picket::is_write(request_.head.method); }

Checked<std::vector<const Place*>> Protocol::places() { return std::vector{&request_.place}; }

Checked<std::optional<Key>> Protocol::usual_key() {
  return read_key_header(request_.head.headers, key_header);
}

std::unique_ptr<BodyHasher> Protocol::make_hasher() const {
  return make_body_hasher(request_.head.headers);
}

bool Protocol::compares_by_value() const {
  const std::string media_type = request_.head.headers.media_type();
  return is_json_type(media_type) || media_type == form_type;
}

Digest Protocol::fingerprint(const Digest& body_digest) const {
  return picket::fingerprint(request_, body_digest);
}

std::string Protocol::credential() const { return credential_of(request_.head.headers); }

State Protocol::classify(const ResponseHead& head) const {
  return picket::classify(request_.route(), head);
}

Response Protocol::refusal(const Refusal& refusal) const { return problem_response(refusal); }

std::unique_ptr<Protocol> make_protocol(const Request& request, const Routes& routes) {
  return std::make_unique<Protocol>(request, routes);
}

}  // namespace picket::protocol
