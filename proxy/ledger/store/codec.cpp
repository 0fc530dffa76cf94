// The layouts below, the order of each enumeration in them, and packing.hpp's rules are part of the
// ledger's format. A change needs a new format version.
//
// A column's record can grow without a migration: append the member to its `added` list. The record
// then ends in how many added members follow, and in those. It stops after the last that differs
// from its default, and has no such tail if none does. So a member's default is part of the format
// too: it is what a record means that was written before the member was added.

#include "proxy/ledger/store/codec.hpp"

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "policy/state/event.hpp"
#include "policy/state/fence.hpp"
#include "policy/state/finding.hpp"
#include "policy/state/operation.hpp"
#include "proxy/ledger/store/packing.hpp"

namespace picket::ledger {

auto members(Layout<FenceName> /*tag*/, auto& it) { return std::tie(it.text); }
auto members(Layout<Key> /*tag*/, auto& it) { return std::tie(it.text); }
auto members(Layout<Attempt> /*tag*/, auto& it) {
  return std::tie(it.id.number, it.id.node, it.id.started_at, it.token, it.fences, it.settle,
                  it.state, it.ended_at, it.is_reported, it.status, it.cause);
}
auto members(Layout<Resolution> /*tag*/, auto& it) {
  return std::tie(it.is_applied, it.is_by_probe, it.at, it.by, it.note);
}
auto members(Layout<ProbePlan::Match> /*tag*/, auto& it) { return std::tie(it.pointer, it.value); }
auto members(Layout<ProbePlan> /*tag*/, auto& it) {
  return std::tie(it.upstream, it.target, it.url_hash, it.applied_if, it.match);
}
auto members(Layout<Observation> /*tag*/, auto& it) {
  return std::tie(it.status, it.body, it.excerpt);
}
auto members(Layout<Evidence> /*tag*/, auto& it) {
  return std::tie(it.proof, it.reason, it.observation, it.at);
}
auto members(Layout<Probe> /*tag*/, auto& it) {
  return std::tie(it.plan, it.before, it.spoiled, it.count, it.next_at, it.latest);
}
auto members(Layout<Finding> /*tag*/, auto& it) {
  return std::tie(it.operation, it.route, it.key_scheme, it.key, it.fence, it.method, it.path,
                  it.created_at, it.cause, it.state, it.resolution);
}
auto members(Layout<Operation> /*tag*/, auto& it) {
  return std::tie(it.id, it.key, it.key_hash, it.identity.fingerprint, it.identity.credential,
                  it.method, it.path, it.route, it.key_scheme, it.is_observed, it.created_at,
                  it.keep_response, it.keep_key, it.attempts, it.completed_at, it.status,
                  it.has_response, it.doubt, it.probe, it.resolution);
}
auto members(Layout<Claim> /*tag*/, auto& it) {
  return std::tie(it.owner, it.secret, it.ttl, it.granted_at, it.expires_at, it.lease);
}
auto members(Layout<Doubt> /*tag*/, auto& it) {
  return std::tie(it.operation, it.request, it.is_unknown, it.is_of_step, it.stands_for_more);
}
auto members(Layout<Task> /*tag*/, auto& it) {
  return std::tie(it.pool, it.sequence, it.state, it.max_claims, it.claim_count, it.claims_forgiven,
                  it.claim, it.error, it.created_at, it.texts_until);
}
auto members(Layout<Fence> /*tag*/, auto& it) { return std::tie(it.name, it.token, it.task); }
auto members(Layout<Receipt> /*tag*/, auto& it) { return std::tie(it.pool, it.task, it.token); }
auto members(Layout<Event> /*tag*/, auto& it) {
  return std::tie(it.id, it.at, it.kind, it.fence, it.token, it.operation, it.actor, it.detail,
                  it.omitted);
}
auto members(Layout<ResponseHead> /*tag*/, auto& it) {
  return std::tie(it.status, it.reason, it.headers);
}

auto members(Layout<Response> /*tag*/, auto& it) { return std::tie(it.head, it.body); }
auto members(Layout<Excerpt> /*tag*/, auto& it) {
  return std::tie(it.query, it.body, it.is_cut, it.content_type);
}
auto members(Layout<Detour> /*tag*/, auto& it) {
  return std::tie(it.sequel, it.identity.fingerprint, it.identity.credential, it.round, it.at,
                  it.response);
}

auto members(Layout<Alias> /*tag*/, auto& it) {
  return std::tie(it.key_hash, it.identity.fingerprint, it.identity.credential);
}
auto members(Layout<StepWrite> /*tag*/, auto& it) {
  return std::tie(it.text, it.name, it.credential, it.request, it.response, it.round,
                  it.is_carried_over, it.had_by, it.said_by, it.aliases);
}
auto members(Layout<RecordedRead> /*tag*/, auto& it) {
  return std::tie(it.name, it.round, it.had_by);
}
auto members(Layout<LooseWrite> /*tag*/, auto& it) { return std::tie(it.operation, it.said_by); }

template <class Record>
auto added(Layout<Record> /*tag*/, auto& /*it*/) {
  return std::tie();
}
auto added(Layout<Operation> /*tag*/, auto& it) {
  return std::tie(it.version, it.hints.query, it.hints.headers, it.keeps_small_answer,
                  it.is_pending, it.call, it.is_cancelled, it.detours, it.route_mark, it.request,
                  it.overdue_attempt, it.doubters, it.origin, it.scope_hash, it.has_spare_key,
                  it.probe_route, it.predates_loss, it.step, it.read, it.follows_reads);
}
auto added(Layout<Task> /*tag*/, auto& it) {
  return std::tie(it.waits_until, it.priority, it.delayed_until, it.claim.is_from_pool, it.backoff,
                  it.setbacks, it.claim.doubts, it.stuck.claims, it.stuck.operations,
                  it.memory.steps_round, it.memory.reads_round, it.memory.has_reads,
                  it.memory.loose);
}
auto added(Layout<ResponseHead> /*tag*/, auto& it) { return std::tie(it.trailers); }

namespace {

template <class Record>
constexpr std::size_t added_count =
    std::tuple_size_v<decltype(added(Layout<Record>{}, std::declval<Record&>()))>;

/// How many of the added members must be written.
template <class Record, std::size_t... Index>
std::size_t tail_size(const Record& record, std::index_sequence<Index...> /*indexes*/) {
  static const Record blank{};
  const auto values = added(Layout<Record>{}, record);
  const auto defaults = added(Layout<Record>{}, blank);
  return std::max({(std::get<Index>(values) == std::get<Index>(defaults) ? 0 : Index + 1)...});
}

template <class Record, class Each>
void for_tail(Record& record, std::size_t size, Each each) {
  std::size_t index = 0;
  std::apply([&](auto&... member) { ((index++ < size ? each(member) : void()), ...); },
             added(Layout<std::remove_const_t<Record>>{}, record));
}

template <class Record>
void put_tail(Packer& packer, const Record& record) {
  if constexpr (std::same_as<Record, Fence>) {  // its tail is its task's
    if (record.task) {
      put_tail(packer, *record.task);
    }
  } else if constexpr (added_count<Record> != 0) {
    if (const std::size_t size = tail_size(record, std::make_index_sequence<added_count<Record>>());
        size > 0) {
      packer.put(size);
      for_tail(record, size, [&](const auto& member) { packer.put(member); });
    }
  }
}

template <class Record>
void get_tail(Unpacker& unpacker, Record& record) {
  if constexpr (std::same_as<Record, Fence>) {
    if (record.task) {
      get_tail(unpacker, *record.task);
    }
  } else if constexpr (added_count<Record> != 0) {
    if (!unpacker.is_at_end()) {
      std::size_t size = 0;
      unpacker.get(size);
      Unpacker::require(size > 0 && size <= added_count<Record>);
      for_tail(record, size, [&](auto& member) { unpacker.get(member); });
    }
  }
}

}  // namespace

template <class Record>
std::string encode(const Record& record) {
  Bytes bytes;
  bytes.reserve(512);
  Packer packer(bytes);
  packer.put(record);
  put_tail(packer, record);
  return std::string(bytes.view());
}

template <class Record>
Record decode(std::string_view bytes) {
  Record record;
  Unpacker unpacker(bytes);
  unpacker.get(record);
  get_tail(unpacker, record);
  Unpacker::require(unpacker.is_at_end());
  if constexpr (std::same_as<Record, Operation>) {
    Unpacker::require(!record.attempts.empty());
  }
  return record;
}

template std::string encode(const Operation&);
template std::string encode(const Fence&);
template std::string encode(const Receipt&);
template std::string encode(const Finding&);
template std::string encode(const Event&);
template std::string encode(const ResponseHead&);
template Operation decode(std::string_view);
template Fence decode(std::string_view);
template Receipt decode(std::string_view);
template Finding decode(std::string_view);
template Event decode(std::string_view);
template ResponseHead decode(std::string_view);

}  // namespace picket::ledger
