#include "policy/routing/fingerprint.hpp"

#include <numeric>
#include <set>

#include "policy/base/percent.hpp"
#include "policy/message/coding.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/credential.hpp"
#include "policy/routing/overrides.hpp"
#include "policy/routing/recent_digests.hpp"

namespace picket {
namespace {

/// Sorting more fields than this would cost memory out of proportion to the body.
constexpr std::ptrdiff_t most_form_fields = 100'000;

constexpr NameSet choosing_headers(std::to_array<std::string_view>({
    // An account.
    "As-User",
    "Content-Profile",
    "Dropbox-API-Path-Root",
    "Dropbox-API-Select-User",
    "Impersonate-User",
    "OpenAI-Organization",
    "OpenAI-Project",
    "Stripe-Account",
    "Stripe-Context",
    "Sudo",
    "X-Goog-User-Project",
    "X-Grafana-Org-Id",
    "X-Scope-OrgID",
    "X-Tenant",
    "X-Tenant-Id",
    "X-Vault-Namespace",
    "Xero-Tenant-Id",
    // An action.
    "Depth",
    "Dropbox-API-Arg",
    "Overwrite",
    "SOAPAction",
    "X-Amz-Target",
    "X-Copy-From",
    "X-Goog-Upload-Command",
    "x-ms-blob-type",
    "x-ms-copy-source",
    "x-ms-lease-action",
    "x-ms-page-write",
    // A part.
    "Content-Range",
    "Range",
    "Upload-Concat",
    "Upload-Length",
    "Upload-Offset",
    "X-Goog-Upload-Offset",
    "x-ms-range",
    "X-Update-Range",
}));

/// The name in a preserved Host. An address is none: a retry may come through another node.
/// An origin's host has a key space of its own instead.
std::string preserved_name(const Request& request) {
  const std::string name = request.route().host == HostRule::preserve && request.origin.empty()
                               ? host_name(request.head.headers.get("Host").value_or(""))
                               : "";
  return name.starts_with('[') || name.find_first_not_of("0123456789.") == std::string::npos ? ""
                                                                                             : name;
}

/// The headers whose value the route's condition spells out: another value is another action, or
/// for another account. One that is matched by a star may change between retries.
std::string routing_choices(const Request& request) {
  std::set<std::string> lines;
  for (const Condition::Table& table : known(request.route().when).tables) {
    for (const auto& [name, subject, patterns] : table.tests) {
      const std::string& header = subject.part.name;
      const auto value = subject.uses_header(header) && !is_credential_header(header) &&
                                 !adds_to_credential(header)
                             ? request.head.headers.get(header)
                             : std::nullopt;
      if (value && std::ranges::count(patterns, *value) > 0) {
        lines.insert("\nwhen " + lowercase(header) + ": " + std::string(*value));
      }
    }
  }
  return std::accumulate(lines.begin(), lines.end(), std::string());
}

bool is_ignored(const Route& route, std::string_view field) {
  return std::ranges::any_of(route.ignore_fields, [&](const JsonPointer& pointer) {
    return pointer.steps.size() == 1 && pointer.steps.front() == field;
  });
}

void add_fields(Hasher& hasher, std::vector<FormField> fields) {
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

/// Of the decoded bytes, if they can be had.
Digest digest_of_text(const Protocol& protocol, const Parts& parts) {
  const auto hasher = protocol.make_hasher(parts.headers());
  const auto add = [&](std::string_view piece) {
    hasher->append(piece);
    return std::nullopt;
  };
  const bool is_decoded = parts.headers().is_coded() && parts.body().is_visible() &&
                          !decode_body(parts.headers(), parts.body().bytes, add);
  return is_decoded ? hasher->finish() : digest_of_bytes(protocol, parts);
}

/// Adds a URL-encoded form, and returns whether the body could be read as one.
bool add_form(Hasher& hasher, const Route& route, Result<std::string_view, Gap> text,
              Version version) {
  if (!text || std::ranges::count(*text, '&') >= most_form_fields) {
    return false;
  }
  std::vector<FormField> fields = parse_form(*text);
  std::erase_if(fields, [&](const FormField& field) {
    return version > Version::first && is_ignored(route, field.name);
  });
  add_fields(hasher.field("form"), std::move(fields));
  return true;
}

void add_first_body(Hasher& hasher, const Request& request, const Parts& parts) {
  // It took no notice of codings, and could not read half of a surrogate pair.
  const Headers none;
  const Parts as_sent(none, parts.body());
  const Parts& plain = parts.headers().is_coded() ? as_sent : parts;
  const bool is_by_value = request.protocol().compares_by_value(parts);
  if (is_by_value && is_json_type(parts.media_type()) && plain.json() &&
      !plain.json()->has_half_pair()) {
    hasher.field("json").append(plain.json()->canonical(request.route().ignore_fields));
  } else if (!is_by_value || parts.media_type() != form_type ||
             !add_form(hasher, request.route(), plain.text(), Version::first)) {
    hasher.field("digest").append(digest_of_bytes(request.protocol(), parts).view());
  }
}

void add_body(Hasher& hasher, const Request& request, const Parts& parts) {
  const Route& route = request.route();
  const bool is_by_value = request.protocol().compares_by_value(parts);
  if (is_by_value && is_json_type(parts.media_type()) && parts.json()) {
    hasher.field("json").append(parts.json()->canonical(route.ignore_fields));
  } else if (parts.media_type() == multipart_form_type && !route.ignore_fields.empty() &&
             parts.form_parts()) {
    hasher.field("parts");
    for (const FormPart& part : *parts.form_parts()) {
      if (!is_ignored(route, part.name)) {
        hasher.field(part.head).field(part.content);
      }
    }
  } else if (!is_by_value || parts.media_type() != form_type ||
             !add_form(hasher, route, parts.text(), Version::latest)) {
    hasher.field("digest").append(digest_of_text(request.protocol(), parts).view());
  }
}

void add_head(Hasher& hasher, const Request& request, const Parts& parts,
              std::span<const std::string_view> added_headers) {
  hasher.field(request.head.method);
  // Other spellings count with the query, as they do in the fingerprints of Version::first.
  for (const std::string& method : method_overrides(request, Spellings::usual)) {
    hasher.field("as " + method);
  }
  add_target(hasher, request.place);
  if (request.destination) {
    // By its path, since a retry may come through another node, or with another token in it.
    hasher.field("destination").field(percent_decode(request.destination->as_sent));
  } else {
    add_header(hasher, request.head.headers, "Destination");
  }
  for (const std::string_view name : added_headers) {
    add_header(hasher, request.head.headers, name);
  }
  add_chosen_headers(hasher, request);
  hasher.field(parts.media_type());
}

/// Whether its fingerprint follows from what `add_head` adds and the body's bytes, under any
/// settings.
bool is_plain_json(const Request& request, const Parts& parts) {
  return &request.protocol() == &plain_http() && request.route().ignore_fields.empty() &&
         parts.media_type().starts_with("application/") && is_json_type(parts.media_type()) &&
         !parts.headers().is_coded() && parts.body().is_visible();
}

}  // namespace

void add_chosen_headers(Hasher& hasher, const Request& request) {
  for (const std::string& name : request.route().fingerprint_headers) {
    if (!request.route().set_headers.has(name)) {
      add_header(hasher, request.head.headers, name);
    }
  }
  hasher.field("");  // no header has this name, so it ends the list
}

Digest fingerprint(const Request& request, const Parts& parts, Version version,
                   std::span<const std::string_view> added_headers) {
  Hasher hasher;
  add_head(hasher, request, parts, added_headers);
  (version == Version::first ? add_first_body : add_body)(hasher, request, parts);
  return hasher.finish();
}

Fingerprints fingerprints_of(const Request& request, const Parts& parts,
                             const std::optional<Key>& key) {
  const Protocol& protocol = request.protocol();
  const auto with_first = [&](const Digest& latest) -> Fingerprints {
    return {is_body_read_anew(request, parts) ? protocol.fingerprint(request, parts, Version::first)
                                              : latest,
            latest};
  };
  Hasher head;
  if (request.recent_digests != nullptr && key && is_plain_json(request, parts)) {
    add_head(head, request, parts, {});
  }
  if (head.unhashed().empty()) {
    return with_first(protocol.fingerprint(request, parts, Version::latest));
  }
  const RecentDigests::Source source{known(key).text, head.unhashed(), parts.body().bytes};
  if (const auto remembered = request.recent_digests->find(source)) {
    return {*remembered, *remembered};
  }
  Hasher whole;
  add_body(whole.append(source.head), request, parts);
  const Fingerprints made = with_first(whole.finish());
  if (made.first == made.latest) {
    request.recent_digests->keep(source, made.latest);
  }
  return made;
}

bool is_body_read_anew(const Request& request, const Parts& parts) {
  return parts.headers().is_coded() ||
         (parts.is_form() && !request.route().ignore_fields.empty()) ||
         (is_json_type(parts.media_type()) && request.protocol().compares_by_value(parts) &&
          parts.json() && parts.json()->has_half_pair());
}

void add_target(Hasher& hasher, const Place& place) {
  std::vector<FormField> fields = parse_form(place.target.query());
  std::erase_if(fields, [&](const FormField& field) {
    return is_one_of(field.name, place.route->changing_parameters);
  });
  add_fields(hasher.field(place.target.decoded), std::move(fields));
  if (place.has_slash_as_data()) {
    hasher.field("segments").field(place.path());
  }
}

bool is_choosing_header(std::string_view name) { return choosing_headers.has(name); }

std::string choices_of(const Request& request) {
  const Headers& headers = request.head.headers;
  std::string lines = preserved_name(request);
  if (request.route().has_choosing_query && !request.place.target.query().empty()) {
    Hasher query;
    add_target(query, request.place);
    lines.append("\n?").append(query.finish().view());
  }
  for (const auto test : {is_choosing_header, request.route().is_choosing_header}) {
    for (const std::string& name :
         test != nullptr ? headers.names_where(test) : std::vector<std::string>()) {
      if (!request.route().set_headers.has(name)) {
        lines.append("\n").append(name).append(": ").append(join(headers.values(name), "\n"));
      }
    }
  }
  if (request.route().when) {
    lines += routing_choices(request);
  }
  // SOAP 1.2 has its action in the media type.
  if (const auto [type, parameters] = cut(headers.get("Content-Type").value_or(""), ';');
      iequals(trim(type), "application/soap+xml")) {
    for (const std::string_view parameter : split(parameters, ';')) {
      lines.append(iequals(trim(cut(parameter, '=').first), "action")
                       ? '\n' + std::string(trim(parameter))
                       : "");
    }
  }
  return lines;
}

Digest with_choices(const Digest& fingerprint, std::string_view choices) {
  return choices.empty()
             ? fingerprint
             : Hasher().field("choices").append(fingerprint.view()).append(choices).finish();
}

Hints hints_for(const Request& request, std::string_view choices) {
  const auto bits_of = [](Hasher& hasher) {
    return static_cast<std::uint16_t>(hasher.finish().brief());
  };
  Hints hints;
  Hasher hasher;
  if (!request.place.target.query().empty()) {
    add_target(hasher, request.place);
    hints.query = bits_of(hasher);
  }
  if (!choices.empty() || !request.route().fingerprint_headers.empty()) {
    add_chosen_headers(hasher.field(choices), request);
    hints.headers = bits_of(hasher);
  }
  return hints;
}

}  // namespace picket
