// Commands and stdio tool calls: attempts that another process carries out.

#include <gtest/gtest.h>

#include "policy/protocols/mcp/stdio.hpp"
#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(LocalAttempts, ACommandRunsOnceForItsKeyWhateverTheTask) {
  expect_transcript(R"x(
    claim a -> token 1
    claim b -> token 2
    once k deploy task=a token=1 -> runs op_1
    once k deploy task=b token=2 -> waits, else in_flight
    local_end op_1 completed output=done -> completed
    once k deploy task=b token=2 -> replays done
    once k deploy -> replays done
    once k other -> key_reused
    send POST / key=k -> sends op_2
    tool mail send key=k -> runs op_3
    tool post send key=k -> runs op_4
    once j deploy task=c token=1 -> no_claim
  )x");
}

TEST(LocalAttempts, SilenceMakesOneUnknownAndALateReportCounts) {
  expect_transcript(R"x(
    claim t ttl=1s -> token 1
    once k deploy task=t token=1 -> runs op_1
    after 14s
    local_renew op_1 -> in_flight
    after 14s
    sweep
    claim t -> waits, else fence_draining
    after 1s
    sweep
    once k deploy -> outcome_unknown
    after 1m
    local_renew op_1 -> unknown
    claim t -> waits 2m, else fence_draining
    after 2m
    local_renew op_1 -> unknown    # it has settled, and holds nothing anew
    claim t -> token 2
    local_end op_1 completed output=late -> completed
    once k deploy task=t token=2 -> replays late
  )x");
}

TEST(LocalAttempts, OnlyItsOwnTicketEndsOneAndOnlyOnce) {
  expect_transcript(R"x(
    once k deploy -> runs op_1
    local_renew op_1 ticket=op_1.99 -> not_found
    local_end op_1 not_applied ticket=op_1.99 -> not_found
    local_end op_1 not_applied -> not_applied
    once k deploy -> runs op_1
    local_end op_1 completed ticket=op_1.1 -> in_flight
    local_end op_1 unknown -> unknown
    local_end op_1 not_applied -> unknown
  )x");
}

TEST(LocalAttempts, AToolCallIsJudgedAsOverHttpAndAHintMakesItARead) {
  expect_transcript(R"x(
    claim t -> token 1
    tool mail look key=k read_only=true -> passes
    tool mail look key=k read_only=true task=t token=1 -> reads
    tool mail send key=k -> runs op_1
    tool mail send key=k answer=op_1 reply='"error":{"code":-32601}' -> not_applied
    tool mail send key=k -> runs op_1
    tool mail send key=k answer=op_1 reply='"result":{"n":1.10}' -> completed
    tool mail send key=k id=9 -> replays {"jsonrpc":"2.0","id":9,"result":{"n":1.10}}
    tool mail post key=k -> key_reused
    tool mail send key=large -> runs op_2
    tool mail send key=large answer=op_2 -> completed
    tool mail send key=large -> response_gone
    after 1m
    tool mail look read_only=true task=t token=1 -> lease_ended
  )x");
}

TEST(StdioLines, OnlyWhatCannotHideAToolCallPasses) {
  using enum mcp::Line::Kind;
  for (const auto& [text, kind] : std::initializer_list<std::pair<const char*, mcp::Line::Kind>>{
           {R"({"id":1,"method":"ping"})", other},
           {R"([{"id":1,"method":"ping"}])", other},
           {R"({"id":1,"method":"tools/list"})", list},
           {R"({"id":"a","method":"tools/call"})", call},
           {R"({"id":1,"method":"tasks/cancel"})", call},
           {R"({"id":1,"method":"tools/call","params":{"name":"picket_heard"}})", heard},
           {R"({"method":"notifications/cancelled"})", cancel},
           {R"({"method":"tools/call"})", refused},
           {R"({"id":null,"method":"tools/call"})", refused},
           {R"({"id":1,"Method":"tools/call"})", refused},
           {R"([{"id":1,"method":"tools/call"}])", refused},
           {R"({"id":1,"method":"ping","method":"tools/call"})", refused},
           {R"({"id":1,"method":"ping"}{"id":2,"method":"tools/call"})", refused}}) {
    EXPECT_EQ(mcp::Line::from_client(text).kind, kind) << text;
  }
}

TEST(StdioLines, AnAnswerThatCannotBeReadStillHasItsId) {
  const auto id_of = [](const std::string& members) {
    const auto line = mcp::Line::from_server(R"({"jsonrpc":"2.0",)" + members);
    return line.kind == mcp::Line::Kind::answer && !line.json ? line.id : "none";
  };
  EXPECT_EQ(id_of(R"("result":{"id":1,"a":[NaN,"\\","\"}]"]},"id":7})"), "7");
  EXPECT_EQ(id_of(R"("id":"a{","error":{"a":1,"a":2}})"), R"("a{")");
  EXPECT_EQ(id_of(R"("id":7,"result":{},"result":{}})"), "7");
  EXPECT_EQ(id_of(R"("id":7,"method":"ask","params":{"a":NaN}})"), "none");
  EXPECT_EQ(id_of(R"("id":7,"result":{"a":NaN)"), "none");
}

TEST(StdioLines, PicketsToolJoinsOnlyTheLastPageAndAKeyChangesNothingElse) {
  const auto tools_after = [](const std::string& result) {
    const auto line = mcp::Line::from_server(R"({"jsonrpc":"2.0","id":1,"result":)" + result + '}');
    return mcp::Line::from_server(line.with_heard_tool()).tools().size();
  };
  EXPECT_EQ(tools_after(R"({"tools":[]})"), 1U);
  EXPECT_EQ(tools_after(R"({"tools":[{"name":"a"}]})"), 2U);
  EXPECT_EQ(tools_after(R"({"tools":[{"name":"a"}],"nextCursor":"2"})"), 1U);
  EXPECT_EQ(tools_after(R"({"tools":[{"name":"picket_heard"}]})"), 1U);
  EXPECT_EQ(mcp::Line::from_client(R"({"id":1,"params":{"_meta":{"a":1.10},"b":"\ud83d"}})")
                .with_key("k"),
            R"({"id":1,"params":{"b":"\ud83d","_meta":{"a":1.10,"idempotencyKey":"k"}}})");
}

}  // namespace
}  // namespace picket::test
