#include "policy/routing/local.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "policy/protocols/mcp/messages.hpp"
#include "policy/protocols/mcp/stdio.hpp"
#include "policy/state/resolution.hpp"

namespace picket {
namespace {

constexpr std::string_view cut_header = "Picket-Cut";

/// The rest of [defaults] is about the node's own upstream.
Route with_lifetimes_of(const Route& defaults, OriginUrl origin) {
  return {.origin = std::move(origin),
          .wait = defaults.wait,
          .timeout = defaults.timeout,
          .linger = defaults.linger,
          .settle = defaults.settle,
          .keep_response = defaults.keep_response,
          .is_keep_response_set = defaults.is_keep_response_set,
          .keep_key = defaults.keep_key,
          .max_recorded = defaults.max_recorded,
          .keep_request = defaults.keep_request};
}

Route route_of_commands(const Route& defaults) {
  Route route = with_lifetimes_of(defaults, *OriginUrl::parse(command_origin));
  route.key = KeyRule::required;
  route.key_from = *Template::parse("{json:/key}");
  return route;
}

Route route_of_tools(const Route& defaults, const OriginUrl& server) {
  Route route = with_lifetimes_of(defaults, server);
  route.protocol = &mcp_protocol();
  route.protocol->set_defaults(route);
  return route;
}

/// A tool call's path is its tool's name, if that can stand there as it is.
RequestHead request_head_for(const LocalCall& call) {
  RequestHead head{.method = "POST", .target = "/"};
  head.headers.add("Content-Type", "application/json");
  if (call.task) {
    head.headers.try_add(fence_header, call.task->text);
    head.headers.add(token_header, std::to_string(number(call.token)));
  }
  if (!call.secret.empty()) {
    head.headers.try_add(access_header, call.secret);
  }
  if (call.server) {
    const mcp::Line line = mcp::Line::from_client(call.message);
    const std::string_view tool = line.tool();
    if (is_http_token(tool) && tool.size() <= 255 && !tool.starts_with('.')) {
      head.target = Target::of_path('/' + std::string(tool)).as_sent;
    }
    head.headers.try_add("MCP-Protocol-Version", line.revision());
  }
  return head;
}

std::string words_of_maybe_done(const Refusal& refusal) {
  return fmt::format(
      "maybe_done: The tool was not called, as an earlier call, listed below, may have done this "
      "already. If one of them is what you meant, take it as done and go on. Only if this is "
      "something else, pass their ids to the tool {}, and then make this call.\n{}",
      mcp::heard_tool, refusal.members ? dump(*refusal.members) : "");
}

}  // namespace

LocalReading::LocalReading(const LocalCall& call, const Routes& routes,
                           std::span<const Secret> secrets)
    : reading_(read(call, routes, secrets)) {
  // Else a node that does not know the task would take its name for an outside fence.
  for (Guard& guard : reading_.intent.guards) {
    guard.needs_claim = guard.needs_claim || guard.fence == call.task;
  }
}

Reading LocalReading::read(const LocalCall& call, const Routes& routes,
                           std::span<const Secret> secrets) {
  const RequestHead head = request_head_for(call);
  if (!call.server) {
    own_.defaults = route_of_commands(routes.defaults);
    const std::string body = dump({{"key", call.key}, {"command", call.command}});
    return read_request(head, Body{body.size(), body}, own_, secrets);
  }
  const auto origin = std::ranges::find_if(routes.origins, [&](const Routes& each) {
    return known(each.defaults.origin).text() == known(call.server).text();
  });
  if (origin == routes.origins.end()) {
    own_.defaults = route_of_tools(routes.defaults, *call.server);
  }
  const Routes& its = origin != routes.origins.end() ? *origin : own_;
  const Body body{call.message.size(), call.message};
  Reading reading = read_request(head, body, its, secrets);
  if (!call.is_read_only || reading.request.place.route != &its.defaults) {
    return reading;
  }
  if (origin != routes.origins.end()) {
    own_.defaults = origin->defaults;
  }
  own_.defaults.only_reads = true;
  return read_request(head, body, own_, secrets);
}

Refusal LocalReading::explain(Refusal refusal) const {
  const Request& request = reading_.request;
  const bool is_command = request.origin == command_origin;
  if (refusal.code == Code::token_required) {
    refusal = Refusal(refusal.code, "this call needs a claim, and is made under none");
    refusal.advice = "Nothing was done. The worker must be started by picket run.";
  } else if (refusal.code == Code::key_reused) {
    refusal.cause = is_command
                        ? "this key belongs to a command with other words"
                        : "this key belongs to a call of another tool, or with other arguments";
  }
  if (is_command || request.call.id.empty()) {
    return refusal;
  }
  const std::string answer =
      refusal.code == Code::maybe_done
          ? mcp::tool_result(request.call.id,
                             request.head.headers.get("MCP-Protocol-Version").value_or(""),
                             words_of_maybe_done(refusal), true)
          : mcp::as_error(request.call, refusal).body;
  return std::move(refusal).with("result", raw(answer));
}

Checked<std::string> LocalReading::replay(const Response& recorded) const {
  const auto response = mcp::recast(reading_.request, recorded);
  const auto answer = ExactJson::parse(response ? std::string_view(response->body) : "");
  if (!answer || !mcp::is_answer(*answer)) {
    return Refusal(Code::response_gone, "this call was carried out, but its answer cannot be read");
  }
  return answer->dump();
}

Report LocalReading::report_on(const std::optional<std::string>& answer) const {
  const Request& request = reading_.request;
  if (request.place.route == nullptr || request.place.gap) {
    return {.cause = "its route can no longer be told"};
  }
  Answer judged(request, make_response(200, "application/json", "").head);
  if (answer) {
    judged.append(*answer);
  } else {
    judged.skip(Body::max_visible + 1);
  }
  Report report = report_of(request, judged, true);
  report.response = report.needs_response() ? to_record(answer) : nullptr;
  return report;
}

std::shared_ptr<const Response> LocalReading::to_record(
    const std::optional<std::string>& answer) const {
  return answer && answer->size() <= reading_.request.route().max_recorded
             ? std::make_shared<const Response>(make_response(200, "application/json", *answer))
             : nullptr;
}

Report report_of_success(Output output, const Routes& routes) {
  const std::size_t most = routes.defaults.max_recorded;
  const bool is_cut = output.is_cut || output.start.size() > most;
  output.start.resize(std::min(output.start.size(), most));
  Response response = make_response(200, "text/plain", std::move(output.start));
  if (is_cut) {
    response.head.headers.add(cut_header, "true");
  }
  return {.state = State::completed,
          .status = 200,
          .response = std::make_shared<const Response>(std::move(response))};
}

Output output_in(const Response& recorded, OperationId id) {
  // An operator has said that it was applied, but not what it has printed.
  if (recorded.body == plain_response(id).body) {
    return {.is_cut = true};
  }
  return {recorded.body, recorded.head.headers.has(cut_header)};
}

}  // namespace picket
