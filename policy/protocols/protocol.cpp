#include "policy/protocols/protocol.hpp"

#include "policy/problem.hpp"
#include "policy/protocols/webdav.hpp"
#include "policy/routing/credential.hpp"
#include "policy/routing/probe_plan.hpp"
#include "policy/state/outcome.hpp"

namespace picket::protocol {

bool Protocol::reads_body() const {
  return templates_use_body(request_.route()) &&
         (is_write(request_.head.method) || request_.has_token());
}

Checked<Intent> Protocol::identify() {
  const auto others = other_places();
  if (!others) {
    return others.error();
  }
  is_observed_ = is_observed_ && are_all_observed(*others);
  auto intent = read_fencing(request_, others->empty() ? std::span(&request_.place, 1) : *others,
                             is_observed_);
  const Route& route = request_.route();
  if (!intent || !intent->is_write || is_observed_ != (route.mode == Mode::observe)) {
    return intent;
  }
  if (!is_observed_) {
    intent->probe = plan_probe(request_, intent->fence());
  }
  if (route.key == KeyRule::off) {
    return intent;
  }
  return add_key(std::move(*intent));
}

Checked<Intent> Protocol::add_key(Intent intent) const {
  const std::optional<Template>& key_from = request_.route().key_from;
  auto key = key_from ? build_key(*key_from, request_, intent.fence()) : usual_key();
  if (key && !key->has_value()) {
    key = transient_key();
    intent.is_key_transient = key && key->has_value();
  }
  if (!key) {
    return key.error();
  }
  return with_key(std::move(intent), std::move(*key), request_);
}

Checked<std::vector<Place>> Protocol::other_places() const {
  return request_.destination ? places_of_transfer(request_, routes_) : std::vector<Place>();
}

Checked<std::optional<Key>> Protocol::usual_key() const {
  return read_key_header(request_.head.headers, key_header);
}

std::unique_ptr<BodyHasher> Protocol::make_hasher() const {
  return make_body_hasher(request_.head.headers);
}

bool Protocol::compares_by_value() const {
  const std::string media_type = request_.head.headers.media_type();
  return is_json_type(media_type) || media_type == form_type;
}

Digest Protocol::fingerprint(const BodyDigest& body_digest) const {
  return picket::fingerprint(request_, body_digest);
}

std::string Protocol::credential() const { return credential_of(request_.head.headers); }

State Protocol::classify(const ResponseHead& head) const {
  return picket::classify(request_.route(), head);
}

Response Protocol::refusal(const Refusal& refusal) const { return problem_response(refusal); }

std::unique_ptr<Protocol> make_protocol(const Request& request, const Routes& routes) {
  switch (request.route().protocol) {
    case ProtocolName::s3:
      return make_s3(request, routes);
    case ProtocolName::mcp:
      return make_mcp(request, routes);
    case ProtocolName::http:
      break;
  }
  return std::make_unique<Protocol>(request, routes);
}

}  // namespace picket::protocol
