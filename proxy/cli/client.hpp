#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "policy/json/json.hpp"
#include "policy/routing/route.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/http/fetch.hpp"

namespace picket::cli {

/// What a node has answered, or why it has not.
struct Reply {
  unsigned status = 0;  // 0 without an answer
  std::string code;     // of a refusal
  std::string problem;  // for the user; empty on success
  Json json;            // null without one; its numbers, payloads and results are `raw`
  bool should_retry = false;

  bool is_ok() const { return problem.empty(); }
};

/// `options`, and those that each client of the API has.
std::vector<Option> with_client_options(std::vector<Option> options, bool has_json = true);

/// The command line's way to a node's API.
class Client {
 public:
  /// Throws UsageError.
  explicit Client(const Arguments& arguments);

  const Upstream& api() const { return api_; }
  const http::Endpoint& endpoint() const { return endpoint_; }
  const std::optional<std::string>& secret() const { return secret_; }

  http::Fetch get(std::string_view target) const;
  /// `wait` is how long the node may take on purpose.
  http::Fetch post(std::string_view path, const Json& fields, Duration wait = {}) const;

  /// For a command that runs a loop of its own.
  static Async<Reply> send(http::Fetch request);
  static Async<Reply> send(http::Pool& pool, http::Fetch request);
  /// Blocks. A refusal is an answer too.
  static Reply ask(const http::Fetch& request, std::string_view doing = {});
  /// Blocks, and returns the answer. Throws unless the call succeeds with one, or fills a sink.
  /// With `doing`, a terminal shows that, and for how long it has gone on.
  Json call(const http::Fetch& request, std::string_view doing = {}) const;
  /// POSTs a call that goes through any number of rows, and so may take any time.
  Json call_long(std::string_view path, const Json& fields, std::string_view doing) const;
  /// Prints an answer: as JSON if that was asked for, or else with `for_people`.
  int print(const Json& answer, const std::function<void(const Json&)>& for_people) const;

 private:
  Upstream api_;
  http::Endpoint endpoint_;
  std::optional<std::string> secret_;
  bool prints_json_;
};

/// Runs a loop until the coroutine that `start` makes has ended.
void block_on(const std::function<Async<>()>& start);

}  // namespace picket::cli
