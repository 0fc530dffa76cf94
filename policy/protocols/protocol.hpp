#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/message/body_hasher.hpp"
#include "policy/routing/fingerprint.hpp"
#include "policy/routing/intent.hpp"
#include "policy/routing/observing.hpp"
#include "policy/state/operation.hpp"

namespace picket::protocol {

/// What one request's protocol means by a write, a key, the same request, an outcome and a refusal.
/// This class is plain HTTP, and the others override what differs. None of them does I/O.
class Protocol {
 public:
  /// Both must outlive the object.
  Protocol(const Request& request, const Routes& routes)
      : request_(request), routes_(routes), is_observed_(is_only_observed(request, routes)) {}
  virtual ~Protocol() = default;

  // What the request is.
  /// Whether `identify` needs the body.
  virtual bool reads_body() const;
  virtual Checked<Intent> identify();
  /// `identify` may yet find that it writes to an enforced route.
  bool is_observed() const { return is_observed_; }
  virtual std::unique_ptr<BodyHasher> make_hasher() const;
  /// Whether `fingerprint` looks into the body, and not only at its digest.
  virtual bool compares_by_value() const;
  virtual Digest fingerprint(const BodyDigest& body_digest) const;
  virtual std::string credential() const;

  // How it is sent.
  /// Has the last word on the headers that the upstream gets.
  virtual void adjust(Headers& /*forwarded*/) const {}
  /// Whether a chunked body must stay chunked, though its length is known by now.
  virtual bool keeps_framing() const { return false; }

  // What came of it.
  /// Sees each piece of an attempt's answer. True once the answer is whole, whatever may follow.
  virtual bool watch(const ResponseHead& /*head*/, std::string_view /*piece*/) { return false; }
  /// How many bytes of earlier pieces the next `watch` may have to parse.
  virtual std::size_t unparsed_bytes() const { return 0; }
  /// What the upstream's whole answer says about the effect.
  virtual State classify(const ResponseHead& head) const;
  /// The recorded answer as this retry needs it, if that differs.
  virtual std::optional<Response> recast(const Response& /*recorded*/) const { return {}; }
  virtual Response refusal(const Refusal& refusal) const;

 protected:
  /// The paths that the request acts on, if they are not just its own.
  virtual Checked<std::vector<Place>> other_places() const;
  /// The key on a route that has no `key_from`.
  virtual Checked<std::optional<Key>> usual_key() const;
  /// A key that covers only the client's own retries, for a write that has no other.
  virtual Checked<std::optional<Key>> transient_key() const { return std::nullopt; }

  const Request& request() const { return request_; }
  const Routes& routes() const { return routes_; }

 private:
  Checked<Intent> add_key(Intent intent) const;

  const Request& request_;
  const Routes& routes_;
  bool is_observed_;
};

/// The protocol of the request's route.
std::unique_ptr<Protocol> make_protocol(const Request& request, const Routes& routes);

std::unique_ptr<Protocol> make_s3(const Request& request, const Routes& routes);
std::unique_ptr<Protocol> make_mcp(const Request& request, const Routes& routes);

}  // namespace picket::protocol
