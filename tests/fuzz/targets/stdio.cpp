#include "policy/protocols/mcp/stdio.hpp"

#include "policy/routing/local.hpp"
#include "policy/state/local_attempts.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/fuzz/targets/tools.hpp"

namespace picket::fuzz {

/// One line, from either side.
void check_stdio(std::string_view input) {
  using mcp::Line;
  const auto is_one_message = [](const std::string& text) {
    return ExactJson::parse(text) && text.find_first_of("\r\n") == std::string::npos;
  };
  const auto reading_of = [](std::string_view message, auto look) {
    const LocalCall call{.server = *OriginUrl::parse("stdio:s"), .message = std::string(message)};
    return look(LocalReading(call, Routes{}, {}));
  };
  const auto is_checked = [](const LocalReading& it) { return it->request.checks != Checks::none; };

  const Line line = Line::from_client(input);
  if (line.kind != Line::Kind::refused) {
    const bool is_call = line.kind == Line::Kind::call || line.kind == Line::Kind::heard;
    require(is_call == reading_of(input, is_checked), "what the node would check does not pass");
  }
  const std::string error = line.error("no");
  require(error.empty() || is_one_message(error), "an error is one message");
  if (line.kind == Line::Kind::call) {
    require(Line::from_server(error).id == line.id &&
                Line::from_server(line.result("\n", true)).id == line.id,
            "picket's own answers carry the call's id");
    const std::string keyed = line.with_key("k");
    const auto key_of = [](const LocalReading& it) { return it->intent.key; };
    require(is_one_message(keyed) && Line::from_client(keyed).tool() == line.tool() &&
                reading_of(keyed, key_of).value_or(Key{"k"}).text == "k",
            "a key changes nothing but the key");
  }
  if (const Line answer = Line::from_server(input);
      answer.kind == Line::Kind::answer && answer.json) {
    const Line longer = Line::from_server(answer.with_heard_tool());
    auto tools = longer.tools();
    tools.resize(std::min(tools.size(), answer.tools().size()));
    require(longer.id == answer.id && tools == answer.tools(), "a list keeps its own tools");
  }
  if (const auto ticket = LocalTicket::parse(input)) {
    const auto again = LocalTicket::parse(ticket->text());
    require(is_runner(ticket->runner) && again && again->runner == ticket->runner,
            "a ticket names a runner, and reads back");
  }
}

}  // namespace picket::fuzz
