// The Model Context Protocol, over Streamable HTTP. All its calls are POSTs to one path, so what a
// request is stands in its JSON-RPC body.

#include "policy/protocols/mcp/messages.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/answer.hpp"
#include "policy/routing/fingerprint.hpp"

namespace picket {
namespace mcp {
namespace {

/// Names a call by its id and by where that is unique: its session, or else an event of its stream.
std::optional<Digest> call_name(const Request& request, std::string_view id,
                                std::string_view event = {}) {
  const std::string_view session = request.head.headers.get("Mcp-Session-Id").value_or("");
  if (id.empty() || (session.empty() && event.empty())) {
    return std::nullopt;
  }
  return Hasher()
      .field(request.route().upstream.url() + request.origin)
      .field(request.place.path())
      .field(session)
      .field(session.empty() ? event : "")
      .field(id)
      .finish();
}

RpcCall call_in(const Request& request, const ExactJson& message) {
  const auto canonical_at = [&](std::initializer_list<std::string> steps) {
    const auto value = find(message, steps);
    return value ? value->canonical() : "";
  };
  RpcCall call;
  if (const auto id = message.member("id"); id && message.member("method")) {
    call.id = id->dump();
    call.name = call_name(request, id->canonical());
  }
  call.state = canonical_at({"params", "requestState"});
  call.round =
      Hasher().field(call.state).field(canonical_at({"params", "inputResponses"})).finish();
  if (has_method(message, "notifications/cancelled")) {
    call.cancels = call_name(request, canonical_at({"params", "requestId"}));
  }
  return call;
}

class Mcp final : public Protocol {
 public:
  void set_defaults(Route& route) const override {
    route.key_member = "_meta.idempotencyKey";
    route.has_choosing_query = true;
    static constexpr auto sessions = std::to_array<std::string_view>({"sessionId", "session_id"});
    route.changing_parameters = sessions;
  }

  bool reads_body(const Request& request) const override {
    return iequals(request.head.method, "POST");
  }

  Checked<Checks> read(Request& request, const Parts& parts,
                       const Routes& /*routes*/) const override {
    if (!reads_body(request) || parts.body().size == 0) {
      request.call.resumes = request.head.method == "GET" && parts.headers().has("Last-Event-ID");
      return Checks::none;
    }
    // A message that cannot be read might be a tool call.
    if (const auto text = parts.text(); !text) {
      return text.error().refusal(Code::bad_request, "the message cannot be read");
    }
    const Result<ExactJson>& message = parts.json();
    if (!message) {
      return Refusal(Code::bad_request, "the message cannot be read: " + message.error().message);
    }
    if (hides_call(*message)) {
      return Refusal(Code::bad_request, std::string(call_in_batch));
    }
    request.call = call_in(request, *message);
    return checks_for(*message);
  }

  Checked<std::optional<Key>> usual_key(const Parts& request) const override {
    auto key = Protocol::usual_key(request);
    const auto given = find(*request.json(), {"params", "_meta", "idempotencyKey"});
    if (!key || key->has_value() || !given || given->kind() == ExactJson::Kind::null) {
      return key;
    }
    auto parsed = Key::from_text(given->scalar().value_or(""));
    if (!parsed) {
      return Refusal(Code::bad_key, "bad _meta.idempotencyKey: " + parsed.error().message);
    }
    return std::move(*parsed);
  }

  Digest fingerprint(const Request& request, const Parts& parts,
                     Version /*version*/) const override {
    std::vector<JsonPointer> ignored;
    for (const JsonPointer& pointer : request.route().ignore_fields) {
      if (pointer.text.starts_with("/params/arguments/")) {
        ignored.push_back({.steps = {pointer.steps.begin() + 2, pointer.steps.end()}});
      }
    }
    const auto name = find(*parts.json(), {"params", "name"});
    const auto arguments = find(*parts.json(), {"params", "arguments"});
    Hasher hasher;
    // The path is in it so that one server's answer is never replayed for another's tool.
    hasher.field("mcp").field(request.place.path()).field(name ? name->canonical() : "");
    add_chosen_headers(hasher, request);
    return hasher.field(arguments ? arguments->canonical(ignored) : "{}").finish();
  }

  void adjust(const Request& request, Headers& forwarded) const override {
    Protocol::adjust(request, forwarded);
    if (request.checks != Checks::none || request.call.resumes) {
      forwarded.set("Accept-Encoding", "identity");
    }
  }

  /// The client acts on the answer's event at once, so the result is recorded before that is sent.
  Interest interest(const Request& /*request*/, const ResponseHead& answer) const override {
    // A server may compress a stream unasked, which is then read at its end.
    return is_stream(answer) && !answer.headers.is_coded() ? Interest{.is_result = is_answer}
                                                           : Interest{Body::max_visible};
  }

  std::optional<Outcome> judge(const Request& request, const Answer& answer) const override {
    return mcp::judge(request, answer);
  }

  std::optional<Digest> name_call(const Request& request, const Answer& answer) const override {
    if (!request.call.resumes) {
      const auto id = ExactJson::parse(request.call.id);
      return id ? call_name(request, id->canonical(), answer.last_event_id()) : std::nullopt;
    }
    // A client that takes a session up again may use an id again, for another kind of request.
    const auto& message = answer.result();
    const bool is_of_tool =
        message && (message->member("error") || find(*message, {"result", "content"}) ||
                    find(*message, {"result", "task"}));
    const auto id = is_of_tool ? message->member("id") : std::nullopt;
    return id ? call_name(request, id->canonical(),
                          request.head.headers.get("Last-Event-ID").value_or(""))
              : std::nullopt;
  }

  bool recasts() const override { return true; }

  std::optional<Response> recast(const Request& retry, const Response& recorded) const override {
    return mcp::recast(retry, recorded);
  }

  Response refusal(const Request& request, const Refusal& refusal) const override {
    return as_error(request.call, refusal);
  }
};

}  // namespace

}  // namespace mcp

const Protocol& mcp_protocol() {
  static const mcp::Mcp protocol;
  return protocol;
}

}  // namespace picket
