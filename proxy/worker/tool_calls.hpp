#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "proxy/worker/mcp_streams.hpp"
#include "proxy/worker/runner.hpp"

namespace picket::worker {

/// The tool calls of `picket mcp`. Each has a thread from its admission to its answer, so that one
/// which waits holds no other up.
class ToolCalls {
 public:
  ToolCalls(std::string server, const Runner& runner, McpStreams& streams)
      : server_(std::move(server)), runner_(runner), streams_(streams) {}

  // These three are for the one thread that reads the client.

  void start(const mcp::Line& line, const std::string& text, bool is_read_only);
  /// The node knows of it before this returns, and so before it judges the client's next call.
  void cancel(const std::string& id);
  /// The client has left. Returns once each call has been sent or refused.
  void give_up();

  /// Whether that was the answer to one of them, which is then passed on.
  bool take_answer(const std::string& id, const std::string& text);
  void note_server_gone();

  /// Whether a call with this id, or any call, has no answer yet.
  bool is_open(const std::string& id);
  bool has_open();

 private:
  enum class Stage : std::uint8_t { asking, sent, answered, ended };

  struct Call {
    std::string id;
    Stage stage = Stage::asking;
    bool is_cancelled = false;
    bool is_unwanted = false;  // by a cancellation, or as its client has left
    std::string remembered;    // the operation whose answer the node takes the client to get
    std::optional<std::string> answer;
    std::jthread thread;
  };

  void change(const std::function<void()>& work);
  /// These two need the mutex.
  std::size_t count_up_to(Stage last) const;
  Call* find_latest(const std::string& id, Stage last);

  void note_unwanted(Call& call);
  void make(Call& call, const mcp::Line& line, const std::string& text, bool is_read_only);
  bool send(Call& call, const std::string& text);
  std::optional<std::string> await_answer(Call& call, const Json& admission);
  void deliver(Call& call, const std::string& answer);
  void carry_out(Call& call, const mcp::Line& line, const std::string& text, Json fields,
                 const Json& admission);
  void record(Call& call, const mcp::Line& line, const std::string& text, Json fields,
              const Json& admission);

  const std::string server_;
  const Runner& runner_;
  McpStreams& streams_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Call> calls_;
};

}  // namespace picket::worker
