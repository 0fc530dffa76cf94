#pragma once

#include <memory>
#include <span>

#include "policy/message/body_hasher.hpp"
#include "policy/message/parts.hpp"
#include "policy/routing/intent.hpp"
#include "policy/state/outcome.hpp"

namespace picket {

class Answer;

/// What a protocol must see of an answer in order to judge it.
struct Interest {
  std::size_t bytes = 0;  // from the start of the body
  /// If set, the body is a stream of events, and the first one that passes is its result.
  bool (*is_result)(const ExactJson& event) = nullptr;
};

/// What a protocol means by a write, a key, the same request, an outcome and a refusal. This class
/// is plain HTTP, and the others override what differs. None has state: each function is pure.
class Protocol {
 public:
  virtual ~Protocol() = default;

  virtual void set_defaults(Route& /*route*/) const {}

  /// Reads the name of a part that only this protocol has, for templates and conditions. The part
  /// has Source::protocol, and a function that finds it.
  virtual Result<std::optional<Part>> parse_part(std::string_view /*name*/) const {
    return std::nullopt;
  }

  // These two see the requests of all routes, as one can reach what another route guards.

  /// May change the request's route, and name other places that it acts on.
  virtual std::optional<Refusal> locate(Request& /*request*/, const Routes& /*routes*/) const {
    return {};
  }
  /// Refuses what cannot be fenced.
  virtual std::optional<Refusal> check(const Request& /*request*/, const Routes& /*routes*/) const {
    return {};
  }

  // What a request is.

  /// Whether `read` needs the body.
  virtual bool reads_body(const Request& /*request*/) const { return false; }
  /// Fills in the request's other places and its call.
  virtual Checked<Checks> read(Request& /*request*/, const Parts& /*parts*/,
                               const Routes& /*routes*/) const {
    return Checks::all;
  }
  /// The key on a route that has no `key_from`.
  virtual Checked<std::optional<Key>> usual_key(const Parts& request) const;

  // When two are the same.

  /// Whether `fingerprint` looks into the body, and not only at what `make_hasher` makes of it.
  virtual bool compares_by_value(const Parts& request) const;
  virtual std::unique_ptr<BodyHasher> make_hasher(const Headers& request) const;
  virtual Digest fingerprint(const Request& request, const Parts& parts, Version version) const;
  virtual std::string credential(const Request& request, const Intent& intent,
                                 Version version) const;

  /// Has the last word on the headers that the upstream gets.
  virtual void adjust(const Request& request, Headers& forwarded) const;

  // What came of it.

  virtual Interest interest(const Request& /*request*/, const ResponseHead& /*answer*/) const {
    return {};
  }
  /// Nothing leaves it to the status.
  virtual std::optional<Outcome> judge(const Request& /*request*/, const Answer& /*answer*/) const {
    return {};
  }
  /// The name by which a later request, or one that resumes a stream, can refer to this answer's
  /// call.
  virtual std::optional<Digest> name_call(const Request& /*request*/,
                                          const Answer& /*answer*/) const {
    return {};
  }
  /// Whether `recast` does anything.
  virtual bool recasts() const { return false; }
  /// The recorded answer as this retry needs it, if that differs.
  virtual std::optional<Response> recast(const Request& /*retry*/,
                                         const Response& /*recorded*/) const {
    return {};
  }
  virtual Response refusal(const Request& request, const Refusal& refusal) const;
};

std::span<const Protocol* const> protocols();

/// By the name that a route's settings give it.
Result<const Protocol*> find_protocol(std::string_view name);

// Each is in a file or a folder of its own.
const Protocol& s3_protocol();
const Protocol& mcp_protocol();
const Protocol& graphql_protocol();

}  // namespace picket
