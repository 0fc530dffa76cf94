#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "policy/routing/route.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/cli/reply.hpp"
#include "proxy/http/fetch.hpp"

namespace picket::cli {

/// `options`, and those that each client of the API has.
std::vector<Option> with_client_options(std::vector<Option> options, bool has_json = true);

/// One of a node's listeners, with --ca-file for its TLS. Throws UsageError.
http::Endpoint endpoint_of(const Upstream& node, const Arguments& arguments);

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
