#include "policy/protocols/mcp/messages.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "policy/json/flaws.hpp"
#include "policy/json/json.hpp"
#include "policy/message/coding.hpp"
#include "policy/problem.hpp"

namespace picket::mcp {
namespace {

std::string_view text_at(const ExactJson& json, std::initializer_list<std::string> steps) {
  const auto value = find(json, steps);
  return value ? value->text() : "";
}

std::optional<Outcome> judge_error(const ExactJson& message) {
  // An invalid request, an unknown method, and a URL that the user must visit first.
  constexpr auto never_ran = std::to_array<std::string_view>({"-32600", "-32601", "-32042"});
  const std::string_view code = text_at(message, {"error", "code"});
  if (code != "-32602") {
    return is_one_of(code, never_ran) ? std::optional(Outcome{State::not_applied}) : std::nullopt;
  }
  // The SDKs also say "invalid params" of what a tool has returned, or has asked the user.
  const std::string words = lowercase(text_at(message, {"error", "message"}));
  const bool has_run =
      std::ranges::any_of(std::array{"result", "output", "elicitation"},
                          [&](const char* word) { return words.find(word) != std::string::npos; });
  return Outcome{has_run ? State::completed : State::not_applied};
}

std::optional<Outcome> judge_result(const RpcCall& call, const ExactJson& result) {
  const std::string_view type = text_at(result, {"resultType"});
  if (type == "input_required") {
    // A server that is busy asks for no input, and gives the same state back until it is ready.
    const auto state = result.member("requestState");
    const bool is_same = state && state->canonical() == call.state;
    return Outcome{State::not_applied, is_same ? Sequel::same_round : Sequel::next_round};
  }
  const bool is_handle =
      type == "task" || (find(result, {"task", "taskId"}) && !result.member("content"));
  return is_handle ? std::optional(Outcome{State::completed, Sequel::pending}) : std::nullopt;
}

Json message_for(const RpcCall& call) { return {{"jsonrpc", "2.0"}, {"id", raw(call.id)}}; }

/// Adds the members that `object` lacks.
Json with_members(Json object, const ExactJson& others) {
  for (const ExactJson& member : others.children()) {
    object.emplace(member.name(), raw(member.dump()));
  }
  return object;
}

std::optional<ExactJson> answer_in(const Request& call, const Response& response) {
  if (is_stream(response.head)) {
    Answer answer(call, response.head);
    answer.append(response.body);
    return answer.result();
  }
  const auto message = ExactJson::parse(response.body);
  return message && is_answer(*message) ? std::optional(*message) : std::nullopt;
}

}  // namespace

bool has_method(const ExactJson& message, std::string_view name) {
  // Servers in Go match a member's name in any letter case.
  return message.kind() == ExactJson::Kind::object &&
         std::ranges::any_of(message.children(), [&](const ExactJson& member) {
           return iequals(member.name(), "method") && member.text() == name;
         });
}

Checks checks_for(const ExactJson& message) {
  if (has_method(message, "tools/call")) {
    return Checks::all;
  }
  // These steer what a tool call has started.
  return has_method(message, "tasks/update") || has_method(message, "tasks/cancel") ? Checks::fences
                                                                                    : Checks::none;
}

bool hides_call(const ExactJson& message) {
  return message.kind() == ExactJson::Kind::array &&
         message.has_child([](const ExactJson& each) { return checks_for(each) != Checks::none; });
}

bool is_answer(const ExactJson& message) {
  return message.member("jsonrpc") && !message.member("method") &&
         (message.member("result") || message.member("error"));
}

bool is_stream(const ResponseHead& head) {
  return head.status == 200 && head.headers.media_type() == "text/event-stream";
}

std::optional<Outcome> judge(const Request& request, const Answer& answer) {
  const RpcCall& call = request.call;
  std::optional<ExactJson> message = answer.result();
  bool is_missing = !message && !answer.may_hide_result();
  if (!is_stream(answer.head)) {
    const Parts& parts = answer.parts();
    message =
        parts.json() && is_answer(*parts.json()) ? std::optional(*parts.json()) : std::nullopt;
    // As when it has broken off, and nothing but the connection's end told its length.
    is_missing = answer.head.status == 200 && !parts.json() && parts.text() &&
                 !Json::accept(outline_of(*parts.text()));
  } else if (answer.head.headers.is_coded() && answer.parts().text()) {
    Response decoded{answer.head, std::string(*answer.parts().text())};
    forget_codings(decoded.head.headers);
    message = answer_in(request, decoded);
    is_missing = !message;
  }
  if (is_missing && !call.id.empty()) {
    return Outcome{State::unknown};
  }
  if (!message) {
    return std::nullopt;
  }
  const auto result = message->member("result");
  return result ? judge_result(call, *result) : judge_error(*message);
}

std::optional<Response> recast(const Request& retry, const Response& recorded) {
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
  if (retry.call.id.empty()) {
    return response;
  }
  const bool needs_type =
      retry.head.headers.get("MCP-Protocol-Version").value_or("") >= first_typed_revision;
  Json message = message_for(retry.call);
  Json result = needs_type ? Json{{"resultType", "complete"}} : Json::object();
  if (const auto answer = answer_in(retry, response)) {
    if (const auto own = answer->member("result");
        needs_type && own && own->kind() == ExactJson::Kind::object && !own->member("resultType")) {
      message["result"] =
          raw(R"({"resultType":"complete")" + std::string(own->children().empty() ? "" : ",") +
              own->dump().substr(1));
    }
    const std::string text = dump(with_members(std::move(message), *answer));
    response.body =
        is_stream(response.head) ? fmt::format("event: message\ndata: {}\n\n", text) : text;
  } else if (headers.has("Picket-Reconciled")) {
    // An answer from an operator or a probe is no JSON-RPC message, and would hang the client.
    const Json text{{"type", "text"}, {"text", response.body}};
    result["isError"] = response.head.status >= 400;
    result["content"] = Json::array({text});
    message["result"] = std::move(result);
    response.body = dump(message);
    response.head.status = 200;
    headers.set("Content-Type", "application/json");
  }
  return response;
}

Response as_error(const RpcCall& call, const Refusal& refusal) {
  Response response = problem_response(refusal);
  if (!call.id.empty()) {
    Json message = message_for(call);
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

}  // namespace picket::mcp
