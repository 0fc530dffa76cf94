#include "policy/routing/fingerprint.hpp"

#include "policy/base/percent.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/ambiguity.hpp"

namespace picket {
namespace {

/// Sorting more fields than this would cost memory out of proportion to the body.
constexpr std::ptrdiff_t most_form_fields = 100'000;

void add_fields(Hasher& hasher, std::string_view encoded,
                std::span<const std::string_view> ignored = {}) {
  std::vector<FormField> fields = parse_form(encoded);
  std::erase_if(fields, [&](const FormField& field) { return is_one_of(field.name, ignored); });
  std::ranges::stable_sort(fields, {}, &FormField::name);
  hasher.field(std::to_string(fields.size()));
  for (const FormField& field : fields) {
    hasher.field(field.name).field(field.value ? '=' + *field.value : "");
  }
}

void add_header(Hasher& hasher, const Headers& headers, std::string_view name) {
  for (const std::string_view value : headers.values(name)) {
    hasher.field(lowercase(name)).field(value);
  }
}

Digest digest_of_bytes(const Protocol& protocol, const Parts& parts) {
  const Body& body = parts.body();
  if (body.digest) {
    return *body.digest;
  }
  invariant(body.is_visible(), "a body that has no digest is in view");
  const auto hasher = protocol.make_hasher(parts.headers());
  hasher->append(body.bytes);
  return hasher->finish();
}

void add_body(Hasher& hasher, const Request& request, const Parts& parts) {
  const Body& body = parts.body();
  const bool is_by_value = request.protocol().compares_by_value(parts);
  hasher.field(parts.media_type());
  if (is_by_value && is_json_type(parts.media_type()) && parts.json()) {
    hasher.field("json").append(parts.json()->canonical(request.route().ignore_fields));
  } else if (is_by_value && parts.media_type() == form_type && body.is_visible() &&
             std::ranges::count(body.bytes, '&') < most_form_fields) {
    add_fields(hasher.field("form"), body.bytes);
  } else {
    hasher.field("digest").append(digest_of_bytes(request.protocol(), parts).view());
  }
}

}  // namespace

void add_chosen_headers(Hasher& hasher, const Request& request) {
  for (const std::string& name : request.route().fingerprint_headers) {
    add_header(hasher, request.head.headers, name);
  }
  hasher.field("");  // no header has this name, so it ends the list
}

Digest fingerprint(const Request& request, const Parts& parts, const FingerprintRules& rules) {
  Hasher hasher;
  hasher.field(request.head.method);
  for (const std::string& method : method_overrides(request)) {
    hasher.field("as " + method);
  }
  hasher.field(request.place.target.decoded);
  add_fields(hasher, request.place.target.query(), rules.ignored_parameters);
  if (request.destination) {
    // By its path, since a retry may come through another node, or with another token in it.
    hasher.field("destination").field(percent_decode(request.destination->as_sent));
  } else {
    add_header(hasher, request.head.headers, "Destination");
  }
  for (const std::string_view name : rules.added_headers) {
    add_header(hasher, request.head.headers, name);
  }
  add_chosen_headers(hasher, request);
  add_body(hasher, request, parts);
  return hasher.finish();
}

}  // namespace picket
