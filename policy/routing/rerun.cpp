#include "policy/routing/rerun.hpp"

#include <fmt/core.h>

#include "policy/protocols/protocol.hpp"
#include "policy/routing/credential.hpp"
#include "policy/routing/fingerprint.hpp"

namespace picket {
namespace {

bool may_be_under_claim(const Intent& intent) {
  return intent.token != Token::none && !intent.is_observed;
}

/// Steps and reads are compared only within one task, origin and scope.
Digest name_in_task(const Request& request, const Intent& intent, std::string_view scope,
                    std::string_view what) {
  const std::string_view host = cut(request.origin, ':').second;
  return Hasher().field(intent.fence()->text).field(host).field(scope).append(what).finish();
}

}  // namespace

bool has_step(const Request& request, const Intent& intent) {
  return request.route().step && intent.is_write && request.checks == Checks::all &&
         may_be_under_claim(intent);
}

bool is_recorded(const Request& request, const Intent& intent) {
  return request.route().records_reads && !intent.is_write && may_be_under_claim(intent) &&
         !request.asks_for_websocket();
}

std::optional<Refusal> read_heard(const Request& request, Intent& intent) {
  if (intent.token == Token::none || !request.head.headers.has(heard_header)) {
    return std::nullopt;
  }
  for (const std::string_view text : request.head.headers.list(heard_header)) {
    const auto id = parse_operation_id(text);
    if (!id || intent.heard.size() == most_heard) {
      return Refusal(Code::bad_request,
                     fmt::format("{} must list up to {} ids of operations, like op_7, op_9",
                                 heard_header, most_heard));
    }
    intent.heard.push_back(*id);
  }
  return std::nullopt;
}

std::optional<Refusal> read_step(const Request& request, const Parts& parts,
                                 std::string_view credential, Intent& intent) {
  const auto text = known(request.route().step).expand({parts, request.place, intent.fence()});
  if (!text) {
    return text.error().refusal(Code::bad_request, "the write's step cannot be told");
  }
  const auto scope = scope_of(request, parts);
  if (!scope) {
    return scope.error();
  }
  if (!intent.key && !scope->empty()) {
    intent.scope_hash = hash_in_scope(*scope, Key{});  // it gets its key when it is admitted
  }
  const Digest name = name_in_task(request, intent, *scope, "step " + *text);
  intent.step = {.text = std::string(shorten(*text, FenceName::max_bytes)),
                 .name = static_cast<std::uint64_t>(name.brief()),
                 .credential = conceal(credential, name),
                 .request = brief_of(request.place.target.query(), parts)};
  return std::nullopt;
}

std::optional<Refusal> name_recorded_read(const Request& request, const Parts& parts,
                                          Intent& intent) {
  // The choices have the Range.
  const Digest fingerprint = with_choices(
      request.protocol().fingerprint(request, parts, Version::latest), choices_of(request));
  const auto scope = scope_of(request, parts);
  if (!scope) {
    return scope.error();
  }
  const Digest name = name_in_task(request, intent, *scope,
                                   fmt::format("read {}{}", fingerprint.view(),
                                               join(request.head.headers.values("Accept"), ",")));
  intent.recorded_read = static_cast<std::uint64_t>(name.brief());
  return std::nullopt;
}

}  // namespace picket
