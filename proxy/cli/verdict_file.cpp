#include "proxy/cli/verdict_file.hpp"

#include <fmt/core.h>

#include <deque>
#include <map>

#include "proxy/api/verdict.hpp"
#include "proxy/cli/json_lines.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/cli/progress.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::cli {
namespace {

struct VerdictLine {
  std::size_t number = 0;
  std::string id;
  std::string outcome;
  std::string note;
  std::string response;  // JSON, or empty
  // The line's own guards, and then what the check has seen.
  std::string if_state;
  std::string if_attempt;
  bool is_needed = true;
};

Json call_body(const VerdictLine& line) {
  Json body = {{"outcome", line.outcome},
               {"note", line.note},
               {"if_state", line.if_state},
               {"if_attempt", line.if_attempt}};
  body["response"] = line.response.empty() ? Json() : raw(line.response);
  return body;
}

std::vector<VerdictLine> read_verdict_lines(const std::string& path) {
  constexpr std::size_t room_for_guards = 256;
  std::vector<VerdictLine> lines;
  std::map<OperationId, std::size_t> seen;
  const Caller anyone;
  const auto take = [&](const ExactJson& object, std::size_t number) -> std::optional<std::string> {
    api::Input input = api::Input::of_body(object.dump());
    input.require({"id"});
    const auto id = parse_operation_id(input.text("id", 64).value_or(""));
    if (!id) {
      input.fail("id", "must be an operation's id, like op_42");
    }
    const Verdict verdict = api::read_verdict(input, anyone, id.value_or(OperationId::none));
    if (const auto refusal = input.problem()) {
      return refusal->cause;
    }
    if (const auto [first, is_new] = seen.emplace(verdict.operation, number); !is_new) {
      return fmt::format("line {} has a verdict on {} too", first->second, to_string(first->first));
    }
    lines.push_back({number, to_string(verdict.operation),
                     verdict.is_applied ? "applied" : "not_applied", verdict.note,
                     input.json("response").value_or(""),
                     std::string(verdict.if_state ? spell(*verdict.if_state) : ""),
                     verdict.if_attempt ? std::to_string(*verdict.if_attempt) : ""});
    if (dump(call_body(lines.back())).size() + room_for_guards > mib) {
      return "the verdict is too large for the API, which takes 1MiB";
    }
    return std::nullopt;
  };
  read_json_lines(path, take);
  return lines;
}

/// Says why the line does not fit the operation, or else binds it to the operation as it is now.
std::optional<std::string> fit(VerdictLine& line, const Json& operation) {
  const std::string state = text_of(operation, "state");
  const Json& attempts = member_of(operation, "attempts");
  const std::string attempt = attempts.empty() ? "" : text_of(attempts.back(), "number");
  const Json& resolution = member_of(operation, "resolution");
  const bool is_open = state == "unknown" || text_of(operation, "pending") == "true";
  const bool agrees = state == (line.outcome == "applied" ? "completed" : "not_applied");

  // Once a verdict has freed a key, giving it again would judge the retry, which nobody has seen.
  if (text_of(resolution, "outcome") == line.outcome && text_of(resolution, "note") == line.note &&
      (line.if_attempt != attempt || (agrees && !is_open))) {
    line.is_needed = false;
    return std::nullopt;
  }
  if (!line.if_attempt.empty() && line.if_attempt != attempt) {
    return fmt::format("the latest attempt of {} is number {}", line.id, attempt);
  }
  if (agrees && !is_open && line.response.empty()) {
    line.is_needed = false;
    return std::nullopt;
  }
  if (state == "in_flight" || (!line.if_state.empty() && line.if_state != state)) {
    return fmt::format("{} is {}", line.id, state);
  }
  if (!is_open && !agrees && line.if_state.empty()) {
    return fmt::format(R"({0} is {1}; to overrule that, add "if_state": "{1}")", line.id, state);
  }
  line.if_state = state;
  line.if_attempt = attempt;
  return std::nullopt;
}

/// One call for each line that is needed, a few at a time.
class Round {
 public:
  enum class Does : std::uint8_t { check, resolve };

  Round(const Client& client, std::vector<VerdictLine>& lines, Does does)
      : client_(client), lines_(lines), does_(does) {}

  Async<> run() {
    constexpr std::size_t at_once = 8;
    http::Pool pool;
    Progress progress;
    std::deque<Async<>> callers;
    while (callers.size() < at_once) {
      callers.push_back(call_each(pool, progress));
    }
    for (Async<>& each : callers) {
      co_await each;
    }
  }

  std::size_t succeeded = 0;
  std::map<std::size_t, std::string> problems;  // by line
  std::string failure;                          // that is no one line's, and ends the round

 private:
  Async<> call_each(http::Pool& pool, Progress& progress) {
    const bool checks = does_ == Does::check;
    while (next_ < lines_.size() && failure.empty()) {
      VerdictLine& line = lines_[next_++];
      if (!line.is_needed) {
        continue;
      }
      progress.show(checks ? "checking" : "resolving", next_, lines_.size());
      const std::string path = "/v1/operations/" + line.id;
      const http::Fetch request =
          checks ? client_.get(path) : client_.post(path + "/resolve", call_body(line));
      const Reply reply = co_await Client::send(pool, request);
      take(line, reply);
    }
  }

  void take(VerdictLine& line, const Reply& reply) {
    if (reply.is_ok()) {
      ++succeeded;
      if (auto problem = does_ == Does::check ? fit(line, reply.json) : std::nullopt) {
        problems[line.number] = std::move(*problem);
      }
    } else if (reply.should_retry || reply.code.empty() || reply.code == "unauthorized") {
      failure = reply.problem;
    } else {
      problems[line.number] = reply.problem;
    }
  }

  const Client& client_;
  std::vector<VerdictLine>& lines_;
  Does does_;
  std::size_t next_ = 0;
};

/// False if anything has gone wrong, which it has then said.
bool run_round(Round& round, const std::string& path) {
  constexpr std::size_t most_named = 20;
  block_on([&] { return round.run(); });
  std::size_t named = 0;
  for (const auto& [line, problem] : round.problems) {
    if (named++ < most_named) {
      telemetry::log_message(fmt::format("{}: {}", name_line(path, line), problem));
    }
  }
  if (named > most_named) {
    telemetry::log_message(fmt::format("and {} more lines", named - most_named));
  }
  if (!round.failure.empty()) {
    telemetry::log_message(round.failure);
  }
  return named == 0 && round.failure.empty();
}

}  // namespace

int resolve_from_file(const Client& client, const std::string& path, bool is_dry_run) {
  std::vector<VerdictLine> lines = read_verdict_lines(path);
  if (Round check(client, lines, Round::Does::check); !run_round(check, path)) {
    throw std::runtime_error("nothing was changed");
  }
  const auto matched = std::ranges::count(lines, true, &VerdictLine::is_needed);
  Round round(client, lines, Round::Does::resolve);
  const bool is_whole = is_dry_run || run_round(round, path);
  const Json counts = {{"matched", matched},
                       {"resolved", round.succeeded},
                       {"already", std::ssize(lines) - matched}};
  client.print(counts, print_members);
  if (!is_whole) {
    telemetry::log_message("it is safe to give the same file again");
  }
  return is_whole ? 0 : exit_failure;
}

}  // namespace picket::cli
