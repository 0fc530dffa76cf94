// GraphQL over HTTP. Reads and writes are POSTs to one path, and most failures come under 200.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "policy/json/flaws.hpp"
#include "policy/json/json.hpp"
#include "policy/problem.hpp"
#include "policy/protocols/graphql/call.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/answer.hpp"

namespace picket {
namespace graphql {
namespace {

constexpr std::string_view result_type = "application/graphql-response+json";

bool is_judged(const ResponseHead& answer) {
  return answer.status / 100 == 2 || answer.status / 100 == 4;
}

/// A server leaves `data` out if it never began to execute.
bool never_ran(const ExactJson& result) {
  const auto errors = result.member("errors");
  return errors && errors->kind() != ExactJson::Kind::null && !result.member("data") &&
         (errors->kind() != ExactJson::Kind::array || errors->at({.steps = {"0"}}));
}

bool has_field_value(const ExactJson& result) {
  const auto data = result.member("data");
  return data && std::ranges::any_of(data->children(), [](const ExactJson& field) {
           return field.kind() != ExactJson::Kind::null;
         });
}

Result<picket::Value, Gap> find_in_call(const Part& part, const Parts& request,
                                        std::string_view query) {
  const Call& call = request.once<Call>(request, query);
  if (part.pointer) {
    return call.arguments() ? Result<picket::Value, Gap>(*call.arguments())
                            : call.arguments().error();
  }
  return call.fields() ? Result<picket::Value, Gap>(*call.fields()) : call.fields().error();
}

class GraphQl final : public Protocol {
 public:
  Result<std::optional<Part>> parse_part(std::string_view name) const override {
    const auto [kind, rest] = cut(name, ':');
    if (kind != "graphql") {
      return std::nullopt;
    }
    Part part{.source = Part::Source::protocol, .name = std::string(name), .find = find_in_call};
    if (rest == "field") {
      return part;
    }
    if (!rest.starts_with('/')) {
      return Error{fmt::format("{} is neither graphql:field nor graphql:/pointer", quote(name))};
    }
    auto pointer = JsonPointer::parse(rest);
    if (!pointer) {
      return pointer.error();
    }
    part.pointer = std::move(*pointer);
    return part;
  }

  bool reads_body(const Request& request) const override {
    // Some frameworks take parameters from the body of a GET too.
    const Headers& headers = request.head.headers;
    return request.head.method == "POST" ||
           (!is_write(request.head.method) &&
            (headers.has("Content-Length") || headers.has("Transfer-Encoding")));
  }

  Checked<Checks> read(Request& request, const Parts& parts,
                       const Routes& /*routes*/) const override {
    const bool is_post = request.head.method == "POST";
    const bool is_large_upload =
        parts.media_type() == multipart_form_type && !parts.body().is_visible();
    if (is_post ? is_large_upload : is_write(request.head.method)) {
      return Checks::all;
    }
    const Call& call = parts.once<Call>(parts, request.place.target.query());
    if (!call.kind()) {
      return call.kind().error().refusal(Code::bad_request, "the GraphQL request cannot be read");
    }
    if (request.route().only_reads && *call.kind() >= Call::Kind::maybe_mutation) {
      return Refusal(Code::bad_request, "this route only reads, and the request may be a mutation");
    }
    if (is_post) {
      return *call.kind() == Call::Kind::read ? Checks::read : Checks::all;
    }
    if (*call.kind() == Call::Kind::mutation) {
      return Refusal(Code::bad_request, "a mutation must be sent by POST");
    }
    if (*call.kind() == Call::Kind::maybe_mutation) {
      return call.gap().refusal(Code::bad_request, "what may be a mutation must be sent by POST");
    }
    return Checks::read;
  }

  Interest interest(const Request& /*request*/, const ResponseHead& answer) const override {
    return {is_judged(answer) ? Body::max_visible : 0};
  }

  std::optional<Outcome> judge(const Request& /*request*/, const Answer& answer) const override {
    if (!is_judged(answer.head)) {
      return std::nullopt;
    }
    const Parts& parts = answer.parts();
    if (!parts.json()) {
      const bool is_hidden = !parts.text() || is_disputed(parts.json().error());
      return is_hidden ? std::optional(Outcome{State::unknown}) : std::nullopt;
    }
    const ExactJson& json = *parts.json();
    const auto results =
        json.kind() == ExactJson::Kind::array ? json.children() : std::vector{json};
    if (!results.empty() && std::ranges::all_of(results, never_ran)) {
      return Outcome{State::not_applied};
    }
    // A server may give the status of one field's error, or of a batch's worst result, to all.
    if (answer.head.status >= 400 && std::ranges::any_of(results, has_field_value)) {
      return Outcome{State::completed};
    }
    return std::nullopt;
  }

  Response refusal(const Request& request, const Refusal& refusal) const override {
    const CodeInfo& row = info(refusal.code);
    Json extensions = {{"code", row.name}};
    if (refusal.operation != OperationId::none) {
      extensions["operation"] = to_string(refusal.operation);
    }
    if (refusal.members) {
      extensions.update(*refusal.members);
    }
    const Json error = {{"message", fmt::format("{}: {}", row.name, refusal.detail())},
                        {"extensions", extensions}};
    // Clients that know the newer type look for errors behind a 4xx or 5xx only if it has that.
    const bool knows_type =
        icontains(join(request.head.headers.values("Accept"), ","), result_type);
    Response response = make_response(
        row.status, fmt::format("{}; charset=utf-8", knows_type ? result_type : "application/json"),
        dump({{"errors", Json::array({error})}}) + '\n');
    add_refusal_headers(response.head.headers, refusal);
    return response;
  }
};

}  // namespace
}  // namespace graphql

const Protocol& graphql_protocol() {
  static const graphql::GraphQl protocol;
  return protocol;
}

}  // namespace picket
