#include "proxy/ledger/commands/claims.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "policy/state/fencing.hpp"
#include "proxy/ledger/codec.hpp"
#include "proxy/ledger/upkeep.hpp"

namespace picket::ledger {
namespace {

/// A claimant watches so many draining tasks. If there are more, it looks again now and then.
constexpr std::size_t most_watched = 256;
constexpr Duration look_again_interval = std::chrono::seconds(1);

/// The task's card if the decision was for it; else the refusal or the wait.
template <class T>
Decision<TaskCard> card_if_granted(Transaction& transaction, const FenceName& task,
                                   Decision<T> decision) {
  if (auto* const refusal = std::get_if<Refusal>(&decision)) {
    if (refusal->code != Code::task_finished) {
      return std::move(*refusal);
    }
    const std::string result = card_of(transaction, task).result;
    return std::move(*refusal).with("result", raw(result));
  }
  if (auto* const wait = std::get_if<Wait>(&decision)) {
    return std::move(*wait);
  }
  return card_of(transaction, task);
}

template <class T>
bool is_yes(const Decision<T>& decision) {
  const T* const answer = std::get_if<T>(&decision);
  return answer != nullptr && *answer;
}

Decision<TaskCard> claim_named(Transaction& transaction, const Claimant& claimant,
                               const FenceName& task) {
  const FenceView view = transaction.fence(task);
  return card_if_granted(transaction, task,
                         transaction.apply(claim_task(claimant, view, transaction.context())));
}

using Line = std::map<std::int64_t, FenceName>;  // by sequence

/// Some of the pool's open tasks that the claimant may have: the oldest, after the one at
/// `sequence`.
///
/// With a prefix, they may stand far back in the line, or be few among many. So it reads ever more
/// of the line and of the prefix in turn, until one of the two tells.
Line next_in_line(Sql& sql, const Claimant& claimant, std::int64_t sequence) {
  const Texts names = Texts().starting_with(claimant.caller.prefix);
  for (std::int64_t count = sequence == 0 ? 1 : 64;; count *= 4) {
    Line line;
    std::int64_t seen = 0;
    const auto keep = [&](const Row& row) {
      ++seen;
      if (claimant.caller.may_see(row.bytes(1)) && row.integer(0) > sequence) {
        line.emplace(row.integer(0), FenceName{std::string(row.bytes(1))});
      }
    };
    sql.query(
        "SELECT sequence, name FROM fences WHERE pool = $1 AND state = 'open'"
        " AND sequence > $2 ORDER BY sequence LIMIT $3",
        {claimant.pool, sequence, count}, keep);
    if (!line.empty() || std::exchange(seen, 0) < count) {
      return line;
    }
    sql.query(
        "SELECT sequence, name FROM fences WHERE pool = $1 AND state = 'open'"
        " AND name >= $2 AND name < $3 ORDER BY name LIMIT $4",
        {claimant.pool, names.from, names.below, count}, keep);
    if (seen < count) {
      return line;
    }
  }
}

Decision<TaskCard> claim_from_pool(Transaction& transaction, const Claimant& claimant) {
  if (auto wait = wait_for_pause(transaction.context())) {
    return *wait;
  }
  age_tasks(transaction);
  Wait wait{
      .topics = {topic_of_pool(claimant.pool)},
      .otherwise = {Code::not_found, "the pool has nothing ready"},
      .line = topic_of_pool(claimant.pool + '\n' + claimant.caller.prefix),
      .own_topic = claimant.key ? std::optional(topic_of(receipt_key(claimant))) : std::nullopt};
  for (Line line = next_in_line(transaction.sql(), claimant, 0); !line.empty();
       line = next_in_line(transaction.sql(), claimant, line.rbegin()->first)) {
    for (const auto& [sequence, task] : line) {
      Decision<TaskCard> decision = claim_named(transaction, claimant, task);
      const auto* const draining = std::get_if<Wait>(&decision);
      if (draining == nullptr) {
        return decision;
      }
      wait.until = std::min(wait.until, draining->until);
      if (wait.topics.size() < most_watched) {
        wait.topics.push_back(topic_of(task));
      } else {
        wait.until = std::min(wait.until, transaction.now() + look_again_interval);
      }
    }
  }
  wait.until = std::min(wait.until, next_task_due(transaction));
  return wait;
}

std::optional<Receipt> find_receipt(Transaction& transaction, const Digest& key) {
  std::optional<Receipt> receipt;
  transaction.sql().query("SELECT record FROM claim_receipts WHERE key_hash = $1",
                          {Blob{key.view()}},
                          [&](const Row& row) { receipt = decode<Receipt>(row.bytes(0)); });
  return receipt;
}

void keep_receipt(Transaction& transaction, const Claimant& claimant, const Fence& task) {
  const Digest key = receipt_key(claimant);
  transaction.announce(topic_of(key));
  const std::string record = encode(Receipt{claimant.pool, task.name, task.token});
  transaction.sql().execute(
      "INSERT INTO claim_receipts VALUES ($1, $2, $3)",
      {Blob{key.view()}, ticks(receipt_expires_at(task, transaction.context())), Blob{record}});
}

}  // namespace

Decision<AddedTask> add_task(Transaction& transaction, const NewTask& request) {
  const FenceView view = transaction.fence(request.name);
  const Decision<bool> decision =
      transaction.apply(picket::add_task(request, view, transaction.context()));
  if (const auto* const refusal = std::get_if<Refusal>(&decision)) {
    return *refusal;
  }
  if (is_yes(decision) && request.payload) {
    transaction.sql().execute("INSERT INTO task_texts (task, payload) VALUES ($1, $2)",
                              {request.name.text, *request.payload});
  }
  return AddedTask{card_of(transaction, request.name), is_yes(decision)};
}

Decision<TaskCard> claim(Transaction& transaction, const Claimant& claimant) {
  if (const auto receipt =
          claimant.key ? find_receipt(transaction, receipt_key(claimant)) : std::nullopt) {
    const FenceView view = transaction.fence(receipt->task);
    if (auto refusal = check_receipt(claimant, *receipt, view, transaction.now())) {
      return *refusal;
    }
    return card_of(transaction, receipt->task);
  }
  Decision<TaskCard> decision = claimant.task ? claim_named(transaction, claimant, *claimant.task)
                                              : claim_from_pool(transaction, claimant);
  if (const auto* const card = std::get_if<TaskCard>(&decision); card != nullptr && claimant.key) {
    keep_receipt(transaction, claimant, card->fence);
  }
  return decision;
}

Decision<TaskCard> renew(Transaction& transaction, const Renewal& renewal) {
  const FenceView view = transaction.fence(renewal.holder.task);
  return card_if_granted(transaction, view.name,
                         transaction.apply(renew_claim(renewal, view, transaction.context())));
}

Decision<TaskCard> end_claim(Transaction& transaction, const Ending& ending) {
  const FenceView view = transaction.fence(ending.holder.task);
  Decision<bool> decision =
      transaction.apply(picket::end_claim(ending, view, transaction.context()));
  if (is_yes(decision) && ending.result) {
    transaction.sql().execute(
        "INSERT INTO task_texts (task, result) VALUES ($1, $2)"
        " ON CONFLICT (task) DO UPDATE SET result = $2",
        {view.name.text, *ending.result});
  }
  return card_if_granted(transaction, view.name, std::move(decision));
}

Decision<TaskCard> reopen(Transaction& transaction, const Reopening& reopening) {
  const FenceView view = transaction.fence(reopening.task);
  Decision<Done> decision = transaction.apply(reopen_task(reopening, view));
  if (std::holds_alternative<Done>(decision)) {
    transaction.sql().execute("UPDATE task_texts SET result = NULL WHERE task = $1",
                              {view.name.text});
  }
  return card_if_granted(transaction, view.name, std::move(decision));
}

Decision<Done> raise_fence(Transaction& transaction, const FenceMove& move) {
  const FenceView view = transaction.fence(move.fence);
  return transaction.apply(raise_outside_fence(move, view, transaction.context()));
}

Decision<Done> reset_fence(Transaction& transaction, const FenceMove& move) {
  const FenceView view = transaction.fence(move.fence);
  return transaction.apply(reset_outside_fence(move, view, transaction.now()));
}

}  // namespace picket::ledger
