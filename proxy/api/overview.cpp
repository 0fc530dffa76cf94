// The calls that give an operator the whole picture at once: pools, and unknown writes.

#include <unordered_set>

#include "policy/state/outages.hpp"
#include "policy/state/preview.hpp"
#include "proxy/api/call.hpp"
#include "proxy/ledger/queries/summary.hpp"

namespace picket::api {
namespace {

constexpr std::size_t most_pools_shown = 100;
constexpr std::size_t rows_in_survey_page = 1000;
constexpr int most_survey_pages = 100;

Json pool_view(const PoolCounts& pool) {
  Json json = {{"pool", pool.pool}};
  json.update(counts_view(pool.counts));
  return json;
}

Answer list_pools(Call& call) {
  const ledger::TaskFilter filter{.names = {.caller = call.caller, .limit = most_pools_shown}};
  const auto counts = co_await call.ask(ledger::list_pools, filter);
  co_return answer_with(counts, [](const ledger::PoolsCounts& all) {
    return Json{{"items", list_of(all.pools, pool_view)}, {"rest", counts_view(all.rest)}};
  });
}

/// What has been seen of the unknown writes so far.
struct Survey {
  std::unordered_set<std::size_t> blocked;  // hashes of the tasks that no outage has yet
  Preview preview;
  bool is_whole = false;
  Time until = Time::min();
  Outages outages;
  Json oldest = Json::array();
  std::size_t oldest_bytes = 0;

  static std::size_t hash(const FenceName& task) { return std::hash<std::string>{}(task.text); }

  void add(const Operation& write) {
    const FenceName* const fence = write.fence();
    outages.add(write, fence != nullptr && blocked.erase(hash(*fence)) > 0);
    until = std::max(until, write.attempts.back().id.started_at + Duration{1});
    preview.add(write);
  }
};

Json outage_view(const Outage& outage) {
  const auto status_view = [](const auto& entry) {
    return Json{{"status", only_if(entry.first != 0, entry.first)}, {"count", entry.second}};
  };
  return {{"origin", if_any(outage.origin)},
          {"route", outage.route},
          {"since", format_time(outage.period.since)},
          {"until", format_time(outage.period.until)},
          {"count", outage.writes},
          {"blocked_tasks", outage.blocked_tasks},
          {"statuses", list_of(outage.statuses, status_view)}};
}

Async<std::optional<Refusal>> survey_blocked_tasks(Call& call, Survey& survey) {
  ledger::TaskFilter filter{.names = {.caller = call.caller, .limit = rows_in_survey_page},
                            .group = TaskGroup::blocked};
  for (int pages = 0; pages < most_survey_pages; ++pages) {
    auto page = co_await call.ask(ledger::name_tasks, filter);
    if (!page) {
      co_return page.error();
    }
    for (const FenceName& task : page->items) {
      survey.blocked.insert(Survey::hash(task));
    }
    if (!page->next) {
      break;
    }
    filter.names.after = std::move(*page->next);
  }
  co_return std::nullopt;
}

Async<std::optional<Refusal>> survey_writes(Call& call, const Selection& selection,
                                            std::size_t shown, Survey& survey) {
  ledger::OperationFilter filter{
      .caller = call.caller, .selection = selection, .limit = rows_in_survey_page};
  filter.belongs = [&](const Operation& it) { return selection.has_unresolved(it); };
  const net::Stream& client = call.stream();
  for (int pages = 0; pages < most_survey_pages && !survey.is_whole && !client.has_peer_left();
       ++pages) {
    const auto page = co_await call.ask(ledger::list_operations, filter);
    if (!page) {
      co_return page.error();
    }
    for (const Operation& write : page->items) {
      survey.add(write);
      if (survey.oldest.size() < shown && survey.oldest_bytes < 1 * mib) {
        survey.oldest.push_back(View{call.caller}(write));
        survey.oldest_bytes += dump(survey.oldest.back()).size();
      }
    }
    survey.is_whole = !page->next;
    filter.cursor.after = parse_decimal(page->next.value_or(""));
  }
  co_return std::nullopt;
}

/// Its filters mean what they mean to a verdict on many, so it shows what that would take in.
Answer survey_unknown(Call& call) {
  Selection selection = call.selection();
  if (selection.state.value_or(State::unknown) != State::unknown) {
    call.input.fail("state", R"(can only be "unknown")");
  }
  selection.state = State::unknown;
  const std::size_t shown = call.limit();
  Survey survey;
  auto refusal = co_await survey_blocked_tasks(call, survey);
  if (!refusal) {
    refusal = co_await survey_writes(call, selection, shown, survey);
  }
  if (refusal) {
    co_return *refusal;
  }
  const std::int64_t count = survey.preview.count();
  const Json answer = {{"count", count},
                       {"exact", survey.is_whole},
                       {"until", count > 0 ? Json(format_time(survey.until)) : Json()},
                       {"preview", survey.preview.seal()},
                       {"outages", list_of(std::move(survey.outages).sorted(), outage_view)},
                       {"items", std::move(survey.oldest)}};
  co_return json_response(200, answer);
}

}  // namespace

std::vector<Endpoint> overview_endpoints() {
  return {
      {"GET", "/v1/pools", Audience::workers, list_pools},
      {"GET", "/v1/operations/unknown", Audience::workers, survey_unknown, Weight::page},
  };
}

}  // namespace picket::api
