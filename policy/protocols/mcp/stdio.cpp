#include "policy/protocols/mcp/stdio.hpp"

#include <nlohmann/json.hpp>

#include "policy/json/flaws.hpp"
#include "policy/protocols/mcp/messages.hpp"

namespace picket::mcp {
namespace {

using JsonKind = ExactJson::Kind;

constexpr std::string_view heard_tool_description =
    "Use this after a tool has answered maybe_done. It says that you know of those earlier calls, "
    "will not make them again, and mean your next call as something else.";

std::optional<ExactJson> value_at(const Line& line, JsonKind kind,
                                  std::initializer_list<std::string> steps) {
  auto value = line.json ? find(*line.json, steps) : std::nullopt;
  return value && value->kind() == kind ? value : std::nullopt;
}

std::string_view string_at(const Line& line, std::initializer_list<std::string> steps) {
  const auto value = value_at(line, JsonKind::string, steps);
  return value ? value->text() : "";
}

/// Empty unless it is an id that an answer can repeat.
std::string spelled_id(const std::optional<ExactJson>& id) {
  return id && id->scalar() ? id->canonical() : "";
}

/// `value`, or an empty object, with `inner` at the end of the steps. The rest stays exact.
std::string with_value(const std::optional<ExactJson>& value,
                       std::span<const std::string_view> steps, std::string_view inner) {
  if (steps.empty()) {
    return std::string(inner);
  }
  const bool is_object = value && value->kind() == JsonKind::object;
  std::string text = "{";
  for (const ExactJson& member : is_object ? value->children() : std::vector<ExactJson>()) {
    if (member.name() != steps.front()) {
      append_json_string(text, member.name(), true);
      text.append(":").append(member.dump()).append(",");
    }
  }
  append_json_string(text, steps.front());
  const auto child = is_object ? value->member(steps.front()) : std::nullopt;
  return text + ':' + with_value(child, steps.subspan(1), inner) + '}';
}

Json error_with(std::string_view id, std::string_view message) {
  const Json error = {{"code", refusal_code}, {"message", message}};
  return {{"jsonrpc", "2.0"}, {"id", raw(id)}, {"error", error}};
}

}  // namespace

Line Line::from_client(std::string_view text) {
  const Result<ExactJson> message = ExactJson::parse(text);
  if (!message) {
    return {.kind = Kind::refused,
            .problem = "the message cannot be read: " + message.error().message};
  }
  Line line{.json = *message};
  const std::string_view method = string_at(line, {"method"});
  const bool is_answer_to_server = is_answer(*message) && checks_for(*message) == Checks::none;
  line.id = is_answer_to_server ? "" : spelled_id(message->member("id"));
  if (hides_call(*message)) {
    line.kind = Kind::refused;
    line.problem = call_in_batch;
  } else if (checks_for(*message) != Checks::none && (line.id.empty() || method.empty())) {
    line.kind = Kind::refused;
    line.problem = "a tool call must have an id and a method";
  } else if (checks_for(*message) != Checks::none) {
    line.kind = method == "tools/call" && line.tool() == heard_tool ? Kind::heard : Kind::call;
  } else if (method == "tools/list" && !line.id.empty()) {
    line.kind = Kind::list;
  } else if (method == "notifications/cancelled") {
    line.kind = Kind::cancel;
    line.id = spelled_id(find(*message, {"params", "requestId"}));
  }
  return line;
}

Line Line::from_server(std::string_view text) {
  const Result<ExactJson> message = ExactJson::parse(text);
  if (!message) {
    // Its client may well read it, as one in Python reads NaN.
    const Json lenient = Json::parse(outline_of(text), nullptr, false);
    const Result<ExactJson> outline = ExactJson::parse(lenient.is_object() ? dump(lenient) : "");
    return outline && is_answer(*outline)
               ? Line{.kind = Kind::answer, .id = spelled_id(outline->member("id"))}
               : Line{};
  }
  Line line{.json = *message};
  if (is_answer(*message)) {
    line.kind = Kind::answer;
    line.id = spelled_id(message->member("id"));
  } else if (string_at(line, {"method"}) == "notifications/tools/list_changed") {
    line.kind = Kind::tools_changed;
  }
  return line;
}

std::string_view Line::tool() const { return string_at(*this, {"params", "name"}); }

std::string_view Line::revision() const {
  return string_at(*this, {"params", "_meta", "io.modelcontextprotocol/protocolVersion"});
}

std::optional<std::vector<std::string>> Line::heard() const {
  const auto list = value_at(*this, JsonKind::array, {"params", "arguments", "operations"});
  std::vector<std::string> ids;
  for (const ExactJson& each : list ? list->children() : std::vector<ExactJson>()) {
    if (!parse_operation_id(each.text())) {
      return std::nullopt;
    }
    ids.emplace_back(each.text());
  }
  return ids.empty() ? std::nullopt : std::optional(ids);
}

std::vector<std::pair<std::string, bool>> Line::tools() const {
  const auto list = value_at(*this, JsonKind::array, {"result", "tools"});
  std::vector<std::pair<std::string, bool>> found;
  for (const ExactJson& each : list ? list->children() : std::vector<ExactJson>()) {
    const auto hint = find(each, {"annotations", "readOnlyHint"});
    if (const auto name = each.member("name")) {
      found.emplace_back(name->text(), hint && hint->dump() == "true");
    }
  }
  return found;
}

std::string Line::error(std::string_view message) const {
  if (!json) {
    return dump(error_with("null", message));
  }
  const bool is_batch = json->kind() == JsonKind::array;
  Json errors = Json::array();
  for (const ExactJson& each : is_batch ? json->children() : std::vector{*json}) {
    if (const auto own = each.member("id"); own && !is_answer(each)) {
      errors.push_back(error_with(own->dump(), message));
    }
  }
  return errors.empty() ? "" : dump(is_batch ? errors : errors.front());
}

std::string Line::result(std::string_view text, bool is_error) const {
  const auto own = known(json).member("id");
  return tool_result(known(own).dump(), revision(), text, is_error);
}

std::string Line::with_heard_tool() const {
  const auto list = value_at(*this, JsonKind::array, {"result", "tools"});
  const auto is_own = [](const auto& each) { return each.first == heard_tool; };
  if (!list || value_at(*this, JsonKind::string, {"result", "nextCursor"}) ||
      std::ranges::any_of(tools(), is_own)) {
    return known(json).dump();
  }
  const Json own = {
      {"name", heard_tool},
      {"description", heard_tool_description},
      {"inputSchema",
       raw(R"({"type":"object","required":["operations"],"properties":{"operations":{"type":)"
           R"("array","items":{"type":"string"},"description":"Their ids, such as op_7"}}})")}};
  std::string all = list->dump();
  all.insert(all.size() - 1, (all == "[]" ? "" : ",") + dump(own));
  return with_value(json, std::to_array<std::string_view>({"result", "tools"}), all);
}

std::string Line::with_key(std::string_view key) const {
  return with_value(json, std::to_array<std::string_view>({"params", "_meta", "idempotencyKey"}),
                    dump(key));
}

std::string tool_result(std::string_view id, std::string_view revision, std::string_view text,
                        bool is_error) {
  const Json content = {{"type", "text"}, {"text", text}};
  Json result = {{"content", Json::array({content})}, {"isError", is_error}};
  if (revision >= first_typed_revision) {
    result["resultType"] = "complete";
  }
  return dump({{"jsonrpc", "2.0"}, {"id", raw(id)}, {"result", result}});
}

}  // namespace picket::mcp
