// Amazon S3, and the stores that speak its protocol. Requests are signed, so picket changes nothing
// that a signature covers, and leaves out of the fingerprint all that changes with a new signature.

#include <algorithm>

#include "policy/message/coding.hpp"
#include "policy/problem.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/protocols/s3/bodies.hpp"
#include "policy/protocols/s3/bucket.hpp"
#include "policy/routing/fingerprint.hpp"

namespace picket::protocol {
namespace {

constexpr auto copy_headers =
    std::to_array<std::string_view>({"x-amz-copy-source", "x-amz-copy-source-range"});
constexpr auto signature_parameters = std::to_array<std::string_view>(
    {"X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-Region-Set",
     "X-Amz-Security-Token", "X-Amz-Signature", "X-Amz-SignedHeaders", "AWSAccessKeyId", "Expires",
     "Signature"});
constexpr std::size_t most_watched = 4 * kib;

/// The value of `name=` in a version 4 Authorization header.
std::string_view component(std::string_view authorization, std::string_view name) {
  const std::size_t at = authorization.find(name);
  const std::string_view rest =
      at == std::string_view::npos ? "" : authorization.substr(at + name.size());
  return rest.substr(0, rest.find_first_of(", "));
}

class S3 final : public Protocol {
 public:
  using Protocol::Protocol;

  bool reads_body() const override { return is_multi_delete() || Protocol::reads_body(); }

  std::unique_ptr<BodyHasher> make_hasher() const override {
    if (!is_aws_chunked()) {
      return Protocol::make_hasher();
    }
    return s3::make_chunk_hasher(
        parse_decimal(headers().get("x-amz-decoded-content-length").value_or("")));
  }

  bool compares_by_value() const override {
    return !is_aws_chunked() && Protocol::compares_by_value();
  }

  Digest fingerprint(const BodyDigest& body_digest) const override {
    return picket::fingerprint(request(), body_digest,
                               {copy_headers, signature_parameters, !compares_by_value()});
  }

  std::string credential() const override {
    const std::string id = access_key_id();
    return id.empty() ? Protocol::credential() : "s3 " + id;
  }

  /// Puts back each signed header as the client sent it, but for those that frame the body.
  void adjust(Headers& forwarded) const override {
    const std::string names =
        parameter("X-Amz-SignedHeaders")
            .value_or(std::string(component(authorization(), "SignedHeaders=")));
    for (const std::string_view name : split(names, ';')) {
      constexpr auto left_alone = std::to_array<std::string_view>(
          {"host", "content-length", "transfer-encoding", "proxy-authorization", access_header});
      if (const auto values = headers().values(name);
          !is_one_of(name, left_alone) && values != forwarded.values(name)) {
        forwarded.remove(name);
        for (const std::string_view value : values) {
          forwarded.add(name, value);
        }
      }
    }
  }

  bool keeps_framing() const override { return true; }

  /// While a long call runs, the server sends spaces to keep the connection alive.
  bool watch(const ResponseHead& head, std::string_view piece) override {
    const bool is_plain = !head.headers.is_coded();
    for (; !piece.empty() && start_.size() < most_watched; piece.remove_prefix(1)) {
      const bool is_padding = is_plain && (start_.empty() || start_.ends_with('>')) &&
                              std::string_view(" \t\r\n").find(piece.front()) != std::string::npos;
      start_.append(is_padding ? 0 : 1, piece.front());
    }
    return false;
  }

  State classify(const ResponseHead& head) const override {
    return head.status == 200 && has_error_body(head) ? State::unknown : Protocol::classify(head);
  }

  Response refusal(const Refusal& refusal) const override {
    Response response =
        make_response(info(refusal.code).status, "application/xml", s3::error_document(refusal));
    add_refusal_headers(response.head.headers, refusal);
    return response;
  }

 protected:
  Checked<std::vector<Place>> other_places() const override {
    std::vector<Place> places;
    if (!is_multi_delete()) {
      return places;
    }
    if (!request().body.is_visible()) {
      return Refusal(Code::body_too_large,
                     "the objects to delete take up over " + format_size(RequestBody::max_visible));
    }
    const auto objects = s3::objects_to_delete(request().body.bytes());
    if (!objects) {
      return objects.error();
    }
    std::string bucket = request().place.target.canonical;
    bucket += bucket.ends_with('/') ? "" : "/";
    for (const std::string& object : *objects) {
      places.push_back(routes().locate("DELETE", Target::of_path(bucket + object)));
    }
    return places;
  }

  Checked<std::optional<Key>> transient_key() const override {
    return read_key_header(headers(), "amz-sdk-invocation-id");
  }

 private:
  const Headers& headers() const { return request().head.headers; }
  std::string_view authorization() const { return headers().get("Authorization").value_or(""); }

  std::optional<std::string> parameter(std::string_view name) const {
    return request().place.target.parameter(name);
  }

  bool is_multi_delete() const {
    return picket::is_multi_delete(request().head, request().place.target);
  }

  bool is_aws_chunked() const {
    return headers().lists("Content-Encoding", "aws-chunked") ||
           headers().get("x-amz-content-sha256").value_or("").starts_with("STREAMING-");
  }

  /// From a signature of version 2 or 4, in the header or the query.
  std::string access_key_id() const {
    if (authorization().starts_with("AWS ")) {
      return std::string(cut(authorization().substr(4), ':').first);
    }
    const std::string scope = authorization().empty()
                                  ? parameter("X-Amz-Credential").value_or("")
                                  : std::string(component(authorization(), "Credential="));
    return scope.empty() ? parameter("AWSAccessKeyId").value_or("")
                         : std::string(cut(scope, '/').first);
  }

  bool has_error_body(const ResponseHead& head) const {
    std::string plain;
    // It is only the start of the body, so the decoder is bound to fail at its end.
    decode_body(head.headers, start_, [&](std::string_view piece) {
      plain += piece;
      return plain.size() < most_watched ? std::nullopt : std::optional(Error{});
    });
    return s3::starts_error(plain);
  }

  std::string start_;  // of the answer's body
};

}  // namespace

std::unique_ptr<Protocol> make_s3(const Request& request, const Routes& routes) {
  return std::make_unique<S3>(request, routes);
}

}  // namespace picket::protocol
