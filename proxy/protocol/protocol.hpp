#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/request/body_hasher.hpp"
#include "policy/request/intent.hpp"
#include "policy/state/operation.hpp"

namespace picket::protocol {

/// What one request's protocol means by a write, a key, the same request, an outcome and a refusal.
/// This class is plain HTTP, and the others override what differs. None of them does I/O.
class Protocol {
 public:
  /// Both must outlive the object.
  Protocol(const Request& request, const Routes& routes) : request_(request), routes_(routes) {}
  virtual ~Protocol() = default;

  /// Whether `identify` needs the body.
  virtual bool reads_body() const;

  Checked<Intent> identify();

  virtual std::unique_ptr<BodyHasher> make_hasher() const;

  /// Whether `fingerprint` looks into the body, and not only at its digest.
  virtual bool compares_by_value() const;
  virtual Digest fingerprint(const Digest& body_digest) const;
  virtual std::string credential() const;

  /// What the upstream's whole answer says about the effect.
  virtual State classify(const ResponseHead& head) const;

  virtual Response refusal(const Refusal& refusal) const;

 protected:
  virtual bool is_write();

  /// The paths that the request acts on.
  virtual Checked<std::vector<const Place*>> places();

  /// The key on a route that has no `key_from`.
  virtual Checked<std::optional<Key>> usual_key();

  const Request& request() const { return request_; }
  const Routes& routes() const { return routes_; }

 private:
  const Request& request_;
  const Routes& routes_;
};

/// The protocol of the request's route.
std::unique_ptr<Protocol> make_protocol(const Request& request, const Routes& routes);

}  // namespace picket::protocol
