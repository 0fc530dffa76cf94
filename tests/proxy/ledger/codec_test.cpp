// The bytes of the ledger's records.
#include "proxy/ledger/store/codec.hpp"

#include "policy/state/event.hpp"
#include "proxy/ledger/store/sql.hpp"
#include "tests/support/records.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

using namespace std::literals;
using ledger::decode;
using ledger::encode;
using ledger::StoreError;

/// No member has its default, so one that the codec leaves out is noticed.
Operation busy_operation() {
  Operation operation = operation_of({.key = "clé", .fence = "f", .token = INT64_MAX},
                                     {State::unknown, State::completed});
  operation.method = "POST";
  operation.path = "/a\0\xff"s;
  operation.route = "/{id}";
  operation.created_at = start_time - 1s;
  operation.attempts.at(0).settle = forever;
  operation.attempts.at(0).cause = "silence";
  operation.resolution = {.is_applied = true, .at = start_time, .by = "admin", .note = "seen"};
  return operation;
}

TEST(Codec, KeepsEachMemberOfAnOperation) {
  const auto members = [](const Operation& it) {
    const Resolution& resolution = it.resolution.value();
    return std::tie(it.id, it.key, it.key_hash, it.identity.fingerprint, it.identity.credential,
                    it.method, it.path, it.route, it.created_at, it.keep_response, it.keep_key,
                    it.completed_at, it.status, it.has_response, resolution.is_applied,
                    resolution.at, resolution.by, resolution.note);
  };
  const auto attempt_members = [](const Attempt& it) {
    return std::tie(it.id, it.token, it.fences, it.settle, it.state, it.ended_at, it.is_reported,
                    it.status, it.cause);
  };
  const Operation written = busy_operation();
  const auto read = decode<Operation>(encode(written));
  EXPECT_TRUE(members(read) == members(written));
  EXPECT_TRUE(
      std::ranges::equal(read.attempts, written.attempts, {}, attempt_members, attempt_members));
}

TEST(Codec, KeepsAnOperationsRequestAndTheMarkOfItsRoute) {
  Operation written = busy_operation();
  written.route_mark = INT64_MAX;
  written.request = Excerpt{"a=1", "\0\xff"s, true, "text/plain"};
  written.origin = "https://a.test";
  written.scope_hash = sha256("north");
  written.probe_route = "/a";
  written.has_spare_key = written.predates_loss = true;
  const auto read = decode<Operation>(encode(written));
  EXPECT_EQ(read.route_mark, written.route_mark);
  EXPECT_TRUE(read.request == written.request && read.scope_hash == written.scope_hash);
  EXPECT_EQ(read.origin + read.probe_route, "https://a.test/a");
  EXPECT_TRUE(read.has_spare_key && read.predates_loss);
}

TEST(Codec, KeepsEachMemberOfATask) {
  Fence written = task_fence("t", 34);
  Task& task = written.as_task();
  task.pool = "pool";
  task.sequence = 1;
  task.max_claims = 2;
  task.claim_count = 3;
  task.claims_forgiven = 4;
  task.claim.secret = "crawler";
  task.claim.ttl = 5s;
  task.claim.granted_at = start_time;
  task.error = "failed";
  task.created_at = start_time;
  task.texts_until = start_time + 6s;
  task.priority = -7;
  task.delayed_until = start_time + 8s;
  task.backoff = 9s;
  task.setbacks = 10;
  task.claim.is_from_pool = true;
  task.claim.doubts = {{OperationId{11}, sha256("request"), true}};
  task.stuck = {2, {OperationId{12}}};

  const auto members = [](const Fence& fence) {
    const Task& it = fence.as_task();
    return std::tie(fence.name, fence.token, it.pool, it.sequence, it.state, it.max_claims,
                    it.claim_count, it.claims_forgiven, it.claim.owner, it.claim.secret,
                    it.claim.ttl, it.claim.granted_at, it.claim.expires_at, it.claim.lease,
                    it.error, it.created_at, it.texts_until, it.priority, it.delayed_until,
                    it.backoff, it.setbacks, it.claim.is_from_pool, it.claim.doubts,
                    it.stuck.claims, it.stuck.operations);
  };
  EXPECT_TRUE(members(decode<Fence>(encode(written))) == members(written));
}

TEST(Codec, WritesAndReadsTheBytesThatLedgersAlreadyHold) {
  const std::string fence = "\x01z\xac\x02\x00"s;
  EXPECT_EQ(encode(outside_fence("z", 300)), fence);
  EXPECT_EQ(decode<Fence>(fence).token, Token{300});

  const std::string head = "\xc9\x01\x02OK\x02\x01X\x01y\x01x\x00"s;
  EXPECT_EQ(encode(ResponseHead{.status = 201, .reason = "OK", .headers = headers_of("X: y\nx:")}),
            head);
  EXPECT_EQ(decode<ResponseHead>(head).headers.values("X"), (std::vector{"y"sv, ""sv}));
}

TEST(Codec, PutsAddedMembersInATailThatOlderRecordsLack) {
  const std::string old = "\xc9\x01\x00\x00"s;
  const std::string grown = old + "\x01\x01\x01X\x01y"s;
  EXPECT_EQ(encode(ResponseHead{.status = 201}), old);
  EXPECT_EQ(encode(ResponseHead{.status = 201, .trailers = headers_of("X: y")}), grown);
  EXPECT_EQ(decode<ResponseHead>(old).trailers.size(), 0U);
  EXPECT_EQ(decode<ResponseHead>(grown).trailers.get("X"), "y");
  for (std::size_t size = old.size() + 1; size < grown.size(); ++size) {
    EXPECT_THROW(decode<ResponseHead>(grown.substr(0, size)), StoreError) << size;
  }
  EXPECT_THROW(decode<ResponseHead>(old + "\x7f\x00"s), StoreError) << "members of a later format";
}

TEST(Codec, RefusesARecordThatIsCutShortOrRunsOn) {
  Operation operation = busy_operation();
  const std::string bytes = encode(operation);
  operation.version = Version::first;
  const std::size_t without_tail = encode(operation).size();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    if (size != without_tail) {
      EXPECT_THROW(decode<Operation>(bytes.substr(0, size)), StoreError) << size;
    }
  }
  EXPECT_EQ(decode<Operation>(bytes.substr(0, without_tail)).version, Version::first);
  EXPECT_THROW(decode<Operation>(bytes + '\0'), StoreError);
}

TEST(Codec, RefusesValuesThatTheRulesCouldNotWorkWith) {
  EXPECT_THROW(decode<Operation>(encode(Operation{})), StoreError) << "no attempt";
  EXPECT_THROW(decode<Event>(encode(Event{.kind = EventKind{200}})), StoreError);
  EXPECT_THROW(decode<ResponseHead>("\x01\x00\x01\x01X\x01\n"sv), StoreError) << "a line break";
  EXPECT_THROW(decode<Fence>("\xff\xff\xff\xff\xff\xff\xff\x7f"), StoreError) << "a vast length";
  EXPECT_THROW(decode<Fence>(std::string(20, '\x80')), StoreError) << "an endless integer";
}

}  // namespace
}  // namespace picket::test
