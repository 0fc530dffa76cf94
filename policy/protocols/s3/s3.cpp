// Amazon S3, and the stores that speak its protocol. Requests are signed, so picket changes nothing
// that a signature covers, and leaves out of the fingerprint all that changes with a new signature.

#include "policy/problem.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/protocols/s3/bodies.hpp"
#include "policy/protocols/s3/bucket.hpp"
#include "policy/routing/answer.hpp"
#include "policy/routing/fingerprint.hpp"

namespace picket {

namespace s3 {
namespace {

constexpr auto copy_headers =
    std::to_array<std::string_view>({"x-amz-copy-source", "x-amz-copy-source-range"});
constexpr auto signature_parameters = std::to_array<std::string_view>(
    {"X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-Region-Set",
     "X-Amz-Security-Token", "X-Amz-Signature", "X-Amz-SignedHeaders", "AWSAccessKeyId", "Expires",
     "Signature"});
/// The value of `name=` in a version 4 Authorization header.
std::string_view component(std::string_view authorization, std::string_view name) {
  const std::size_t at = authorization.find(name);
  const std::string_view rest =
      at == std::string_view::npos ? "" : authorization.substr(at + name.size());
  return rest.substr(0, rest.find_first_of(", "));
}

/// From a signature of version 2 or 4, in the header or the query.
std::string access_key_id(const Request& request) {
  const std::string_view authorization = request.head.headers.get("Authorization").value_or("");
  if (authorization.starts_with("AWS ")) {
    return std::string(cut(authorization.substr(4), ':').first);
  }
  const Target& target = request.place.target;
  const std::string scope = authorization.empty()
                                ? target.parameter("X-Amz-Credential").value_or("")
                                : std::string(component(authorization, "Credential="));
  return scope.empty() ? target.parameter("AWSAccessKeyId").value_or("")
                       : std::string(cut(scope, '/').first);
}

bool is_aws_chunked(const Headers& headers) {
  return headers.lists("Content-Encoding", "aws-chunked") ||
         headers.get("x-amz-content-sha256").value_or("").starts_with("STREAMING-");
}

/// Those that say who may read an object, and how and where it is kept.
bool is_choosing_header(std::string_view name) {
  constexpr auto starts = std::to_array<std::string_view>(
      {"x-amz-acl", "x-amz-expected-bucket-owner", "x-amz-grant-", "x-amz-metadata-directive",
       "x-amz-object-lock-", "x-amz-rename-source", "x-amz-server-side-encryption",
       "x-amz-storage-class", "x-amz-tagging", "x-amz-website-redirect-location",
       "x-amz-write-offset-bytes"});
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return istarts_with(name, start); });
}

/// These calls send their 200 at once, and say only in the body how they have ended.
bool ends_in_body(const Request& request) {
  return request.head.headers.has("x-amz-copy-source") ||
         (iequals(request.head.method, "POST") && request.place.target.parameter("uploadId"));
}

class S3 final : public Protocol {
 public:
  void set_defaults(Route& route) const override {
    route.host = HostRule::preserve;
    route.on_unknown = OnUnknown::resend;
    route.max_body = 5 * gib;
    route.has_verbatim_paths = route.keeps_framing = true;
    route.transient_key_header = "amz-sdk-invocation-id";
    route.changing_parameters = signature_parameters;
    route.is_choosing_header = is_choosing_header;
  }

  std::optional<Refusal> locate(Request& request, const Routes& routes) const override {
    add_other_places(request, routes);
    if (const Route* const route = route_of_form_upload(request, routes)) {
      // If that route is enforced, so is the refusal.
      request.other_places.emplace_back(request.place).route = route;
    }
    return route_multi_delete(request, routes);
  }

  std::optional<Refusal> check(const Request& request, const Routes& routes) const override {
    if (route_of_form_upload(request, routes) != nullptr) {
      return Refusal(Code::bad_request, "a form upload cannot be fenced; PUT the object instead");
    }
    return std::nullopt;
  }

  bool reads_body(const Request& request) const override { return is_multi_delete(request); }

  Checked<Checks> read(Request& request, const Parts& parts, const Routes& routes) const override {
    if (!is_multi_delete(request)) {
      return Checks::all;
    }
    if (!parts.body().is_visible()) {
      return Refusal(Code::body_too_large,
                     "the objects to delete take up over " + format_size(Body::max_visible));
    }
    const auto objects = objects_to_delete(parts.body().bytes);
    if (!objects) {
      return objects.error();
    }
    add_objects(request, *objects, routes);
    return Checks::all;
  }

  bool compares_by_value(const Parts& request) const override {
    return !is_aws_chunked(request.headers()) && Protocol::compares_by_value(request);
  }

  std::unique_ptr<BodyHasher> make_hasher(const Headers& request) const override {
    const auto data_bytes = parse_decimal(request.get("x-amz-decoded-content-length").value_or(""));
    return is_aws_chunked(request) ? make_chunk_hasher(data_bytes) : make_body_hasher(request);
  }

  Digest fingerprint(const Request& request, const Parts& parts, Version version) const override {
    return picket::fingerprint(request, parts, version, copy_headers);
  }

  std::string credential(const Request& request, const Intent& intent,
                         Version version) const override {
    const std::string id = access_key_id(request);
    if (id.empty()) {
      return Protocol::credential(request, intent, version);
    }
    // An SDK may renew its credentials between two tries, and its id for them is no easier to
    // guess.
    return intent.is_key_transient && version > Version::first ? "" : "s3 " + id;
  }

  /// Puts back each signed header as the client sent it, but for those that frame the body.
  void adjust(const Request& request, Headers& forwarded) const override {
    constexpr auto left_alone = std::to_array<std::string_view>(
        {"host", "content-length", "transfer-encoding", "proxy-authorization", access_header});
    Protocol::adjust(request, forwarded);
    const Headers& sent = request.head.headers;
    const std::string names = request.place.target.parameter("X-Amz-SignedHeaders")
                                  .value_or(std::string(component(
                                      sent.get("Authorization").value_or(""), "SignedHeaders=")));
    for (const std::string_view name : split(names, ';')) {
      if (const auto values = sent.values(name);
          !is_one_of(name, left_alone) && values != forwarded.values(name)) {
        forwarded.remove(name);
        for (const std::string_view value : values) {
          forwarded.add(name, value);
        }
      }
    }
  }

  /// While a long call runs, the server sends spaces to keep the connection alive.
  Interest interest(const Request& /*request*/, const ResponseHead& answer) const override {
    return {answer.status == 200 || answer.status == 503 ? 1 * mib : 0};
  }

  std::optional<Outcome> judge(const Request& request, const Answer& answer) const override {
    const unsigned status = answer.head.status;
    const Parts& parts = answer.parts();
    const auto decoded = parts.text();
    const std::string_view text = decoded ? *decoded : parts.body().bytes;
    // A 301 sends the client to the bucket's own region.
    if (status == 301 || (status == 503 && error_code(text) == "SlowDown")) {
      return Outcome{State::not_applied};
    }
    const bool has_failed = status == 200 && (starts_error(text) ||
                                              (ends_in_body(request) && !is_whole_document(text)));
    return status == 500 || status == 503 || has_failed ? std::optional(Outcome{State::unknown})
                                                        : std::nullopt;
  }

  Response refusal(const Request& /*request*/, const Refusal& refusal) const override {
    // The SDKs retry no 4xx.
    const unsigned status = info(refusal.code).status;
    Response response = make_response(refusal.should_retry && status < 500 ? 503 : status,
                                      "application/xml", error_document(refusal));
    add_refusal_headers(response.head.headers, refusal);
    return response;
  }
};

}  // namespace
}  // namespace s3

const Protocol& s3_protocol() {
  static const s3::S3 protocol;
  return protocol;
}

}  // namespace picket
