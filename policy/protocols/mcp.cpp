// The Model Context Protocol, over Streamable HTTP. All its calls are POSTs to one path, so what a
// request is stands in its JSON-RPC body.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "policy/json/json.hpp"
#include "policy/message/coding.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/answer.hpp"
#include "policy/routing/fingerprint.hpp"

namespace picket {
namespace {

/// Outside the range that JSON-RPC reserves, in which SDKs have meanings of their own.
constexpr int refusal_code = -31000;

std::optional<ExactJson> find(const ExactJson& json, std::initializer_list<std::string> steps) {
  return json.at({.steps = steps});
}

bool is_tool_call(const ExactJson& message) {
  const auto method = message.member("method");
  return method && method->text() == "tools/call";
}

/// Whether it answers a call. A stream also carries the server's own notices and requests.
bool is_answer(const ExactJson& message) {
  return message.member("jsonrpc") && !message.member("method") &&
         (message.member("result") || message.member("error"));
}

bool is_stream(const ResponseHead& head) {
  return head.status == 200 && head.headers.media_type() == "text/event-stream";
}

Json message_for(const Request& call) { return {{"jsonrpc", "2.0"}, {"id", raw(call.call_id)}}; }

std::optional<ExactJson> answer_in(const Request& call, const Response& response) {
  if (is_stream(response.head)) {
    Answer answer(call, response.head);
    answer.append(response.body);
    return answer.result();
  }
  const auto message = ExactJson::parse(response.body);
  return message && is_answer(*message) ? std::optional(*message) : std::nullopt;
}

class Mcp final : public Protocol {
 public:
  void set_defaults(Route& route) const override { route.key_member = "_meta.idempotencyKey"; }

  bool reads_body(const Request& request) const override {
    return iequals(request.head.method, "POST");
  }

  Checked<bool> read(Request& request, const Parts& parts,
                     const Routes& /*routes*/) const override {
    if (!reads_body(request) || parts.body().size == 0) {
      return false;
    }
    // A message that cannot be read might be a tool call.
    if (!parts.body().is_visible()) {
      return Refusal(Code::body_too_large,
                     "an MCP message may have " + format_size(Body::max_visible));
    }
    const Result<ExactJson>& message = parts.json();
    if (!message) {
      return Refusal(Code::bad_request, "the message cannot be read: " + message.error().message);
    }
    if (message->kind() == ExactJson::Kind::array &&
        std::ranges::any_of(message->children(), is_tool_call)) {
      return Refusal(Code::bad_request, "a tool call must come by itself, not in a batch");
    }
    if (const auto id = message->member("id"); id && message->member("method")) {
      request.call_id = id->dump();
    }
    return is_tool_call(*message);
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

  Digest fingerprint(const Request& request, const Parts& parts) const override {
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
    if (request.is_checked) {
      forwarded.set("Accept-Encoding", "identity");
    }
  }

  /// The client acts on the answer's event at once, so the result is recorded before that is sent.
  Interest interest(const ResponseHead& answer) const override {
    return {.is_result = is_stream(answer) ? is_answer : nullptr};
  }

  std::optional<State> judge(const Request& request, const Answer& answer) const override {
    const bool has_ended_early = is_stream(answer.head) && !request.call_id.empty() &&
                                 !answer.result() && !answer.may_hide_result();
    return has_ended_early ? std::optional(State::unknown) : std::nullopt;
  }

  /// Only the answer is replayed: a stream's other events and their ids belong to the first
  /// session.
  std::optional<Response> recast(const Request& retry, const Response& recorded) const override {
    Response response{.head = recorded.head};
    const auto keep = [&](std::string_view piece) {
      response.body += piece;
      return std::nullopt;
    };
    if (decode_body(recorded.head.headers, recorded.body, keep)) {
      return std::nullopt;
    }
    Headers& headers = response.head.headers;
    forget_codings(headers);
    headers.remove("Mcp-Session-Id");
    if (retry.call_id.empty()) {
      return response;
    }
    Json message = message_for(retry);
    if (const auto answer = answer_in(retry, response)) {
      for (const ExactJson& member : answer->children()) {
        message.emplace(member.name(), raw(member.dump()));
      }
      response.body = is_stream(response.head)
                          ? fmt::format("event: message\ndata: {}\n\n", dump(message))
                          : dump(message);
    } else if (headers.has("Picket-Reconciled")) {
      // An answer from an operator or a probe is no JSON-RPC message, and would hang the client.
      const Json text{{"type", "text"}, {"text", response.body}};
      message["result"] = {{"isError", response.head.status >= 400},
                           {"content", Json::array({text})}};
      response.body = dump(message);
      response.head.status = 200;
      headers.set("Content-Type", "application/json");
    }
    return response;
  }

  Response refusal(const Request& request, const Refusal& refusal) const override {
    Response response = Protocol::refusal(request, refusal);
    if (!request.call_id.empty()) {
      Json message = message_for(request);
      message["error"] = {
          {"code", refusal_code},
          {"message", fmt::format("{}: {}", info(refusal.code).name, refusal.detail())},
          {"data", raw(cut(response.body, '\n').first)}};
      response.body = dump(message);
      response.head.status = 200;
      response.head.headers.set("Content-Type", "application/json");
    }
    return response;
  }
};

}  // namespace

const Protocol& mcp_protocol() {
  static const Mcp protocol;
  return protocol;
}

}  // namespace picket
