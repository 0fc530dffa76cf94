// Effects that are not HTTP: the commands of `picket once`, and the tool calls of `picket mcp`.
// Each is put as a request, so that all the rules for requests hold for it.

#pragma once

#include "policy/routing/read.hpp"
#include "policy/state/outcome.hpp"

namespace picket {

/// The origin of commands. That of a tool call is "stdio:" and its server's name.
inline constexpr std::string_view command_origin = "once:";
inline constexpr std::string_view stdio_scheme = "stdio:";

inline bool is_local(const OriginUrl& origin) { return origin.port() == 0; }

/// A command and its key, or else a message for a server.
struct LocalCall {
  std::string key;
  std::string command;
  std::optional<OriginUrl> server;
  std::string message;
  bool is_read_only = false;  // by the server's own word
  std::optional<FenceName> task;
  Token token = Token::none;
  std::string secret;
};

/// What the rules make of a local call. Its `next` is a Pass, an Apply or a Refusal.
class LocalReading {
 public:
  /// The routes and the secrets must outlive it.
  LocalReading(const LocalCall& call, const Routes& routes, std::span<const Secret> secrets);
  LocalReading(const LocalReading&) = delete;
  LocalReading& operator=(const LocalReading&) = delete;

  const Reading* operator->() const { return &reading_; }

  /// The refusal in words that fit. For a tool call, its member `result` is the JSON-RPC answer.
  Refusal explain(Refusal refusal) const;

  /// The JSON-RPC answer that a repeat of the tool call gets.
  Checked<std::string> replay(const Response& recorded) const;
  /// How a tool call has ended that got this answer. Without one, that was too large to be shown.
  Report report_on(const std::optional<std::string>& answer) const;
  /// Null if it is too large for the route.
  std::shared_ptr<const Response> to_record(const std::optional<std::string>& answer) const;

 private:
  Reading read(const LocalCall& call, const Routes& routes, std::span<const Secret> secrets);

  Routes own_;  // for a call that no settings serve as they stand
  Reading reading_;
};

/// What a command has printed.
struct Output {
  std::string start;
  bool is_cut = false;
};

Report report_of_success(Output output, const Routes& routes);
Output output_in(const Response& recorded, OperationId id);

}  // namespace picket
