// The Model Context Protocol, over Streamable HTTP. All its calls are POSTs to one path, so what a
// request is stands in its JSON-RPC body.

#include <fmt/core.h>

#include <algorithm>

#include "policy/message/coding.hpp"
#include "policy/message/event_stream.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/fingerprint.hpp"

namespace picket::protocol {
namespace {

constexpr std::string_view event_stream_type = "text/event-stream";
/// Outside the range that JSON-RPC reserves, in which SDKs have meanings of their own.
constexpr int refusal_code = -31000;

std::optional<ExactJson> find(const ExactJson& json, std::initializer_list<std::string> steps) {
  return json.at({.steps = steps});
}

bool is_tool_call(const ExactJson& message) {
  const auto method = message.member("method");
  return method && method->text() == "tools/call";
}

/// The message, if it answers a call. A stream also carries the server's own notices and requests.
std::optional<ExactJson> as_answer(std::string_view text) {
  const auto message = ExactJson::parse(text);
  const bool is_answer = message && message->member("jsonrpc") && !message->member("method") &&
                         (message->member("result") || message->member("error"));
  return is_answer ? std::optional(*message) : std::nullopt;
}

bool is_stream(const ResponseHead& head) {
  return head.status == 200 && head.headers.media_type() == event_stream_type;
}

std::optional<ExactJson> answer_in(const ResponseHead& head, std::string_view body) {
  if (!is_stream(head)) {
    return as_answer(body);
  }
  std::optional<ExactJson> answer;
  EventStream(body.size()).read(body, [&](std::string_view data) {
    answer = answer ? answer : as_answer(data);
  });
  return answer;
}

class Mcp final : public Protocol {
 public:
  using Protocol::Protocol;

  bool reads_body() const override { return iequals(request().head.method, "POST"); }

  Checked<Intent> identify() override {
    const RequestBody& body = request().body;
    if (body.size() == 0) {
      return Intent{};
    }
    // A message that cannot be read might be a tool call.
    if (!body.is_visible()) {
      return Refusal(Code::body_too_large,
                     "an MCP message may have " + format_size(RequestBody::max_visible));
    }
    const Result<ExactJson>& message = body.json();
    if (!message) {
      return Refusal(Code::bad_request, "the message cannot be read: " + message.error().message);
    }
    if (message->kind() == ExactJson::Kind::array &&
        std::ranges::any_of(message->children(), is_tool_call)) {
      return Refusal(Code::bad_request, "a tool call must come by itself, not in a batch");
    }
    if (const auto id = message->member("id"); id && message->member("method")) {
      id_ = id->dump();
    }
    is_tool_call_ = is_tool_call(*message);
    return is_tool_call_ ? Protocol::identify() : Intent{};
  }

  bool compares_by_value() const override { return true; }

  Digest fingerprint(const BodyDigest& /*body_digest*/) const override {
    const ExactJson& message = *request().body.json();
    std::vector<JsonPointer> ignored;
    for (const JsonPointer& pointer : request().route().ignore_fields) {
      if (pointer.text.starts_with("/params/arguments/")) {
        ignored.push_back({.steps = {pointer.steps.begin() + 2, pointer.steps.end()}});
      }
    }
    const auto name = find(message, {"params", "name"});
    const auto arguments = find(message, {"params", "arguments"});
    Hasher hasher;
    // The path is in it so that one server's answer is never replayed for another's tool.
    hasher.field("mcp").field(request().place.path()).field(name ? name->canonical() : "");
    add_chosen_headers(hasher, request());
    return hasher.field(arguments ? arguments->canonical(ignored) : "{}").finish();
  }

  void adjust(Headers& forwarded) const override {
    if (is_tool_call_) {
      forwarded.set("Accept-Encoding", "identity");
    }
  }

  /// The client acts on the answer's event at once, so the result is recorded before that is sent.
  bool watch(const ResponseHead& head, std::string_view piece) override {
    if (is_stream(head) && !has_answer_) {
      events_.read(piece,
                   [this](std::string_view data) { has_answer_ = has_answer_ || as_answer(data); });
    }
    return has_answer_;
  }

  std::size_t unparsed_bytes() const override { return has_answer_ ? 0 : events_.pending_bytes(); }

  State classify(const ResponseHead& head) const override {
    const bool has_ended_early = is_stream(head) && id_ && !has_answer_ && !events_.has_skipped() &&
                                 !head.headers.is_coded();
    return has_ended_early ? State::unknown : Protocol::classify(head);
  }

  /// Only the answer is replayed: a stream's other events and their ids belong to the first
  /// session.
  std::optional<Response> recast(const Response& recorded) const override {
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
    if (const auto answer = id_ ? answer_in(response.head, response.body) : std::nullopt) {
      const std::string message = with_own_id(*answer);
      response.body =
          is_stream(response.head) ? fmt::format("event: message\ndata: {}\n\n", message) : message;
    } else if (id_ && headers.has("Picket-Reconciled")) {
      response.body = as_tool_result(response);
      response.head.status = 200;
      headers.set("Content-Type", "application/json");
    }
    return response;
  }

  Response refusal(const Refusal& refusal) const override {
    Response response = Protocol::refusal(refusal);
    if (!id_) {
      return response;
    }
    JsonWriter json = begin_message();
    json.key("error")
        .begin_object()
        .member("code", refusal_code)
        .member("message", fmt::format("{}: {}", info(refusal.code).name, refusal.detail()))
        .key("data")
        .raw(cut(response.body, '\n').first);
    response.body = json.end_object().end_object().take();
    response.head.status = 200;
    response.head.headers.set("Content-Type", "application/json");
    return response;
  }

 protected:
  Checked<std::optional<Key>> usual_key() const override {
    auto key = Protocol::usual_key();
    const auto given = find(*request().body.json(), {"params", "_meta", "idempotencyKey"});
    if (!key || key->has_value() || !given || given->kind() == ExactJson::Kind::null) {
      return key;
    }
    auto parsed = Key::from_text(given->scalar().value_or(""));
    if (!parsed) {
      return Refusal(Code::bad_key, "bad _meta.idempotencyKey: " + parsed.error().message);
    }
    return std::move(*parsed);
  }

 private:
  JsonWriter begin_message() const {
    JsonWriter json;
    json.begin_object().member("jsonrpc", "2.0").key("id").raw(known(id_));
    return json;
  }

  std::string with_own_id(const ExactJson& answer) const {
    JsonWriter json = begin_message();
    for (const ExactJson& member : answer.children()) {
      if (member.name() != "jsonrpc" && member.name() != "id") {
        json.key(member.name()).raw(member.dump());
      }
    }
    return json.end_object().take();
  }

  /// An answer from an operator or a probe is no JSON-RPC message, and would hang the client.
  std::string as_tool_result(const Response& response) const {
    JsonWriter json = begin_message();
    json.key("result").begin_object().member("isError", response.head.status >= 400);
    json.key("content").begin_array().begin_object();
    json.member("type", "text").member("text", response.body);
    return json.end_object().end_array().end_object().end_object().take();
  }

  std::optional<std::string> id_;  // as JSON
  bool is_tool_call_ = false;
  EventStream events_{RequestBody::max_visible};
  bool has_answer_ = false;
};

}  // namespace

std::unique_ptr<Protocol> make_mcp(const Request& request, const Routes& routes) {
  return std::make_unique<Mcp>(request, routes);
}

}  // namespace picket::protocol
