#include "proxy/worker/tool_calls.hpp"

#include <fmt/core.h>

#include "policy/message/parts.hpp"

namespace picket::worker {
namespace {

using namespace std::chrono_literals;
using cli::text_of;
using mcp::Line;

constexpr std::size_t most_tool_calls = 256;
/// A cancellation may cross its call's answer, so this many are remembered after their end.
constexpr std::size_t most_ended_calls = 64;
/// Calls reach the server in their order, unless an admission takes longer than this.
constexpr Duration time_to_keep_order = 1s;
/// How long an answer is held back for a node that cannot record it.
constexpr Duration time_to_record = 5s;

constexpr std::string_view never_sent =
    "upstream_unreachable: The call was cancelled, or the server has ended.";

/// Returns whether it can be read. One that is too long for the node is left out.
bool add_answer(Json& fields, const std::string& answer) {
  const Result<ExactJson> json = ExactJson::parse(answer);
  if (const std::string text = json ? json->dump() : ""; json && text.size() <= Body::max_visible) {
    fields["result"] = raw(text);
  }
  return static_cast<bool>(json);
}

}  // namespace

void ToolCalls::change(const std::function<void()>& work) {
  const std::scoped_lock lock(mutex_);
  work();
  changed_.notify_all();
}

std::size_t ToolCalls::count_up_to(Stage last) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(calls_, [&](const Call& call) { return call.stage <= last; }));
}

ToolCalls::Call* ToolCalls::find_latest(const std::string& id, Stage last) {
  const auto found =
      std::find_if(calls_.rbegin(), calls_.rend(), [&](const Call& call) { return call.id == id; });
  return found != calls_.rend() && found->stage <= last ? &*found : nullptr;
}

bool ToolCalls::is_open(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  return find_latest(id, Stage::sent) != nullptr;
}

bool ToolCalls::has_open() {
  const std::scoped_lock lock(mutex_);
  return count_up_to(Stage::sent) > 0;
}

void ToolCalls::start(const Line& line, const std::string& text, bool is_read_only) {
  std::unique_lock lock(mutex_);
  std::size_t ended = calls_.size() - count_up_to(Stage::answered);
  calls_.remove_if(
      [&](const Call& call) { return call.stage == Stage::ended && ended-- > most_ended_calls; });
  if (count_up_to(Stage::answered) >= most_tool_calls) {
    lock.unlock();
    streams_.refuse(line, fmt::format("overloaded: {} calls are under way.", most_tool_calls));
    return;
  }
  Call& call = calls_.emplace_back();
  call.id = line.id;
  call.thread = std::jthread([this, &call, line, text, is_read_only] {
    make(call, line, text, is_read_only);
    change([&] { call.stage = Stage::ended; });
  });
  changed_.wait_for(lock, time_to_keep_order, [&] { return call.stage != Stage::asking; });
}

void ToolCalls::cancel(const std::string& id) {
  std::unique_lock lock(mutex_);
  if (Call* const call = find_latest(id, Stage::ended)) {
    call->is_cancelled = true;
    lock.unlock();
    note_unwanted(*call);
  }
}

void ToolCalls::give_up() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return count_up_to(Stage::asking) == 0; });
  for (Call& call : calls_) {
    if (call.stage == Stage::sent && !streams_.is_server_gone) {
      lock.unlock();
      note_unwanted(call);
      lock.lock();
    }
  }
}

bool ToolCalls::take_answer(const std::string& id, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  Call* const call = find_latest(id, Stage::sent);
  if (call == nullptr || call->stage != Stage::sent) {
    return false;
  }
  call->stage = Stage::answered;
  call->answer = text;
  changed_.notify_all();
  return true;
}

void ToolCalls::note_server_gone() {
  change([this] { streams_.is_server_gone = true; });
}

void ToolCalls::note_unwanted(Call& call) {
  std::string operation;
  change([&] {
    call.is_unwanted = true;
    operation = std::exchange(call.remembered, "");
  });
  if (!operation.empty()) {
    runner_.say_unheard(operation);
  }
}

void ToolCalls::make(Call& call, const Line& line, const std::string& text, bool is_read_only) {
  const Json fields = runner_.under_claim({{"server", server_},
                                           {"message", raw(known(line.json).dump())},
                                           {"read_only", is_read_only}});
  const cli::Reply reply = runner_.begin(fields);
  const std::string action = text_of(reply.json, "action");
  bool is_unwanted = false;
  change([&] {
    const bool is_remembered = text_of(reply.json, "remembered") == "true";
    call.remembered = is_remembered ? text_of(reply.json, "operation") : "";
    call.stage = action == "replay" || !reply.is_ok() ? Stage::answered : call.stage;
    is_unwanted = call.is_unwanted;
  });
  if (is_unwanted) {
    note_unwanted(call);
  }
  if (action == "run") {
    carry_out(call, line, text, fields, reply.json);
  } else if (action == "record") {
    record(call, line, text, fields, reply.json);
  } else if (action == "pass") {
    if (!is_unwanted && !streams_.to_server(text)) {
      streams_.refuse(line, never_sent);
    }
  } else if (const Json& result = cli::member_of(reply.json, "result"); !result.is_null()) {
    deliver(call, dump(result));
  } else {
    streams_.refuse(line, reply.problem);
  }
}

/// A line that lacks its end is no message, so false means that the server has not got it.
bool ToolCalls::send(Call& call, const std::string& text) {
  const bool is_sent = streams_.to_server(text, [&] {
    bool is_wanted = false;
    change([&] {
      is_wanted = !call.is_cancelled;
      call.stage = Stage::sent;
    });
    return is_wanted;
  });
  if (!is_sent) {
    change([&] { call.stage = Stage::answered; });
  }
  return is_sent;
}

/// For as long as the client waits, and then for the route's time to linger.
std::optional<std::string> ToolCalls::await_answer(Call& call, const Json& admission) {
  const Duration linger(parse_decimal(text_of(admission, "linger_ms")).value_or(0));
  std::unique_lock lock(mutex_);
  const auto is_over = [&] { return call.answer || streams_.is_server_gone; };
  changed_.wait(lock, [&] { return is_over() || call.is_unwanted; });
  changed_.wait_for(lock, std::min<Duration>(linger, 24h), is_over);
  call.stage = Stage::answered;
  return std::exchange(call.answer, std::nullopt);
}

void ToolCalls::deliver(Call& call, const std::string& answer) {
  if (!streams_.to_client(answer)) {
    note_unwanted(call);
  }
}

void ToolCalls::carry_out(Call& call, const Line& line, const std::string& text, Json fields,
                          const Json& admission) {
  const RunningAttempt attempt(runner_, admission);
  const std::string key = text_of(admission, "key");
  if (!send(call, key.empty() ? text : line.with_key(key))) {
    attempt.report({{"outcome", "not_applied"}, {"cause", "it was not sent to the server"}});
    streams_.refuse(line, never_sent);
    return;
  }
  const std::optional<std::string> answer = await_answer(call, admission);
  if (!answer) {
    const std::string_view cause = streams_.is_server_gone
                                       ? "the server ended before it answered"
                                       : "the server did not answer a call that was given up";
    attempt.report({{"outcome", "unknown"}, {"cause", cause}});
    streams_.to_client(line.error(
        fmt::format("outcome_unknown: The call, {}, may have had its effect, as {}. Do not make "
                    "it again.",
                    attempt.operation(), cause)));
    return;
  }
  if (!add_answer(fields, *answer)) {
    fields = {{"outcome", "unknown"}, {"cause", "the server's answer cannot be read as JSON"}};
  }
  const bool is_reported = attempt.try_report(fields, time_to_record);
  deliver(call, *answer);
  if (!is_reported) {
    attempt.report(fields);
  }
}

/// The client gets no answer that the task's next run would not get too.
void ToolCalls::record(Call& call, const Line& line, const std::string& text, Json fields,
                       const Json& admission) {
  const auto answer = send(call, text) ? await_answer(call, admission) : std::nullopt;
  if (!answer) {
    streams_.to_client(line.error("upstream_unreachable: The server has not answered."));
    return;
  }
  add_answer(fields, *answer);
  const cli::Reply reply = runner_.ask("/v1/attempts/record", fields, time_to_record);
  streams_.to_client(reply.is_ok() ? *answer : line.error(reply.problem));
}

}  // namespace picket::worker
