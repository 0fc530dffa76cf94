// What picket and its clients say to each other: tokens, names, keys, headers and refusals.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "policy/names.hpp"
#include "policy/problem.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

using namespace std::literals;

template <class Name>
std::string text_of(const Result<Name>& name) {
  return name ? name->text : "bad";
}

std::string wire_form(const Headers& headers) {
  Bytes text;
  headers.append_to(text);
  return std::string(text.view());
}

TEST(Tokens, ArePositiveDecimalsThatFit63Bits) {
  const auto read = [](std::string_view text) {
    const auto token = parse_token(text);
    return token ? std::to_string(number(*token)) : "bad";
  };
  expect_rows(read, {
                        {"1", "1"},
                        {"034", "34"},
                        {R"("34")", "34"},
                        {"9223372036854775807", "9223372036854775807"},
                        {"9223372036854775808", "bad"},
                        {"18446744073709551650", "bad"},
                        {"0", "bad"},
                        {"", "bad"},
                        {"-1", "bad"},
                        {"+34", "bad"},
                        {"3e1", "bad"},
                        {"34, 34", "bad"},
                        {R"("34)", "bad"},
                        {R"("")", "bad"},
                        {R"(")", "bad"},
                    });
}

TEST(FenceNames, AreUpTo1024BytesOfUtf8WithoutControls) {
  expect_rows([](std::string_view text) { return text_of(FenceName::parse(text)); },
              {
                  {"order/7", "order/7"},
                  {"Zoë's %41 '; --", "Zoë's %41 '; --"},
                  {std::string(1024, 'a'), std::string(1024, 'a')},
                  {std::string(1023, 'a') + "é", "bad"},
                  {"", "bad"},
                  {"a\tb", "bad"},
                  {"a\0"sv, "bad"},
                  {"a\x7f", "bad"},
                  {"a\xc2\x85", "bad"},
                  {"a\xe9", "bad"},
              });
}

TEST(Keys, InAHeaderArePrintableAsciiBareOrQuoted) {
  const std::string longest(255, 'k');
  expect_rows([](std::string_view text) { return text_of(Key::from_header(text)); },
              {
                  {"abc", "abc"},
                  {R"("abc")", "abc"},
                  {R"("a\"b\\c")", R"(a"b\c)"},
                  {R"(a "b", c)", R"(a "b", c)"},
                  {longest, longest},
                  {'"' + longest + '"', longest},
                  {longest + 'k', "bad"},
                  {"", "bad"},
                  {R"("")", "bad"},
                  {R"("abc)", "bad"},
                  {R"("a"b")", "bad"},
                  {R"("a\b")", "bad"},
                  {R"("a\)", "bad"},
                  {"a\tb", "bad"},
                  {"é", "bad"},
              });
}

TEST(Keys, ThatAreBuiltMayBeAnyUtf8AndReachTheUpstreamAsOneDistinctLine) {
  const auto forwarded = [](std::string_view text) {
    const auto key = Key::from_text(text);
    return key ? key->header_value() : "bad";
  };
  expect_rows(forwarded, {
                             {"order/7 charge", "order/7 charge"},
                             {"é/1", "%C3%A9/1"},
                             {"%C3%A9/1", "%25C3%25A9/1"},
                             {"a\r\nb: c", "a%0D%0Ab:%20c"},
                             {" a", "%20a"},
                             {R"("a")", "%22a%22"},
                             {std::string(1024, 'k'), std::string(1024, 'k')},
                             {std::string(1025, 'k'), "bad"},
                             {"\xff", "bad"},
                             {"", "bad"},
                         });
}

TEST(OperationIds, AreReadAsTheyAreWritten) {
  const auto again = [](std::string_view text) {
    const auto id = parse_operation_id(text);
    return id ? to_string(*id) : "bad";
  };
  expect_rows(again, {{"op_42", "op_42"},
                      {"42", "bad"},
                      {"op_", "bad"},
                      {"op_0", "bad"},
                      {"op_-1", "bad"},
                      {"op_9223372036854775808", "bad"}});
}

TEST(HeaderFields, KeepOrderAndSpellingAndMatchInAnyCase) {
  Headers headers = headers_of("x-a: 1, 2\nB: 3\nX-A: ,4\nC: 5");
  EXPECT_EQ(headers.get("X-a"), "1, 2");
  EXPECT_EQ(headers.list("X-a"), (std::vector{"1"sv, "2"sv, "4"sv}));

  headers.set("b", "6");
  headers.remove("c");
  EXPECT_EQ(wire_form(headers), "x-a: 1, 2\r\nX-A: ,4\r\nb: 6\r\n");
}

TEST(HeaderFields, ThatConcernOneHopAreRemovedWithThoseThatConnectionLists) {
  Headers headers = headers_of(
      "TE: trailers\nconnection: x-one, Connection\nKept: 1\nX-One: a\nConnection: X-Two\n"
      "x-two: b\nte: gzip\nUpgrade: h2c\nProxy-Authorization: Basic x\nTransfer-Encoding: chunked");
  remove_hop_by_hop(headers);
  EXPECT_EQ(wire_form(headers), "Kept: 1\r\n");
}

TEST(HeaderFields, HoldNoControlButTheTab) {
  EXPECT_TRUE(is_header_value("a\tb \xe9"));
  for (const std::string_view value : {"a\r"sv, "a\n"sv, "a\0"sv, "a\x7f"sv}) {
    EXPECT_FALSE(is_header_value(value)) << printable(value);
  }
}

TEST(Refusals, HaveTheirPublishedNameStatusAndRetryAdvice) {
  const auto head = [](Code code) {
    const ResponseHead sent = problem_response({code, "why"}).head;
    const Headers& headers = sent.headers;
    const bool should_retry = headers.get("X-Should-Retry").value() == "true";
    EXPECT_EQ(headers.get("Stripe-Should-Retry"), should_retry ? "true" : "false");
    EXPECT_EQ(headers.has("Retry-After"), should_retry);
    return fmt::format("{} {}{}", sent.status, headers.get("Picket-Error").value(),
                       should_retry ? " retry" : "");
  };
  expect_rows<Code>(head, {
                              {Code::bad_request, "400 bad_request"},
                              {Code::bad_token, "400 bad_token"},
                              {Code::bad_key, "400 bad_key"},
                              {Code::key_required, "400 key_required"},
                              {Code::fence_required, "400 fence_required"},
                              {Code::unauthorized, "401 unauthorized"},
                              {Code::forbidden, "403 forbidden"},
                              {Code::not_found, "404 not_found"},
                              {Code::in_flight, "409 in_flight retry"},
                              {Code::task_held, "409 task_held retry"},
                              {Code::task_finished, "409 task_finished"},
                              {Code::conflict, "409 conflict"},
                              {Code::response_gone, "410 response_gone"},
                              {Code::stale_token, "412 stale_token"},
                              {Code::lease_ended, "412 lease_ended"},
                              {Code::no_claim, "412 no_claim"},
                              {Code::fence_mismatch, "412 fence_mismatch"},
                              {Code::body_too_large, "413 body_too_large"},
                              {Code::key_reused, "422 key_reused"},
                              {Code::key_other_credential, "422 key_other_credential"},
                              {Code::token_required, "428 token_required"},
                              {Code::headers_too_large, "431 headers_too_large"},
                              {Code::upstream_unreachable, "502 upstream_unreachable retry"},
                              {Code::upstream_timeout, "504 upstream_unreachable retry"},
                              {Code::fence_draining, "503 fence_draining retry"},
                              {Code::ledger_unavailable, "503 ledger_unavailable retry"},
                              {Code::overloaded, "503 overloaded retry"},
                              {Code::outcome_unknown, "504 outcome_unknown"},
                          });
}

TEST(Refusals, AreProblemDetailsWithAnErrorMemberForSdks) {
  const Response response = problem_response(Refusal(Code::response_gone, "it \"went\"")
                                                 .about(OperationId{7})
                                                 .with("original_status", 201));
  const std::string detail = "It \"went\". " + std::string(info(Code::response_gone).advice);
  const Json expected = {
      {"type", "urn:picket:error:response_gone"},
      {"title", "Response not kept"},
      {"status", 410},
      {"detail", detail},
      {"message", detail},
      {"code", "response_gone"},
      {"operation", "op_7"},
      {"original_status", 201},
      {"error",
       {{"type", "invalid_request_error"}, {"code", "response_gone"}, {"message", detail}}}};
  EXPECT_EQ(Json::parse(response.body), expected);
  EXPECT_EQ(response.head.headers.media_type(), "application/problem+json");
  EXPECT_EQ(response.head.headers.get("Picket-Operation"), "op_7");
  EXPECT_EQ(response.head.headers.get("Proxy-Status"),
            R"(picket; error=proxy_internal_response; details="response_gone")");
}

}  // namespace
}  // namespace picket::test
