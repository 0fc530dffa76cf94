#include "proxy/worker/stand_in.hpp"

#include <csignal>
#include <set>

#include "policy/routing/local.hpp"
#include "proxy/worker/piped.hpp"
#include "proxy/worker/tool_calls.hpp"

namespace picket::worker {
namespace {

using namespace std::chrono_literals;
using mcp::Line;

constexpr std::size_t most_noted_names = 65'536;
/// From when its input is closed and no call is left, until SIGTERM, and from then until SIGKILL.
constexpr Duration time_to_end = 30s;

/// One thread reads the server, and another the client.
class StandIn {
 public:
  StandIn(const std::string& name, const std::vector<std::string>& command, const Runner& runner)
      : origin_(std::string(stdio_scheme) + name),
        runner_(runner),
        server_(command, true),
        streams_(std::move(server_.input)),
        calls_(name, runner, streams_) {}

  int run() {
    if (!server_.has_started()) {
      return server_.wait();
    }
    const std::jthread client([this] { read_client(); });
    PipeReader output(server_.output.get(), [this] { return has_server_ended(); });
    while (const auto text = output.line()) {
      take_from_server(*text);
    }
    server_.output = net::File();
    calls_.note_server_gone();
    while (!has_server_ended()) {
      std::this_thread::sleep_for(10ms);
    }
    return server_.wait();
  }

 private:
  /// It also stops a server that outstays its client.
  bool has_server_ended() {
    const net::Instant now = net::Clock::now();
    if (!is_input_closed_ || calls_.has_open()) {
      stop_at_ = now + time_to_end;
    } else if (now >= stop_at_) {
      server_.signal(std::exchange(next_signal_, SIGKILL));
      stop_at_ = now + time_to_end;
    }
    return server_.poll().has_value();
  }

  void take_from_server(const std::string& text) {
    const Line line = Line::from_server(text);
    if (line.kind != Line::Kind::answer || !calls_.take_answer(line.id, text)) {
      const bool adds_tool = note_tools(line) && line.json && runner_.may_have_steps(origin_);
      streams_.to_client(adds_tool ? line.with_heard_tool() : text);
    }
  }

  /// Gives whether the line is a list of them.
  bool note_tools(const Line& line) {
    const std::scoped_lock lock(mutex_);
    if (line.kind == Line::Kind::tools_changed) {
      read_only_.clear();
    }
    if (line.kind != Line::Kind::answer || lists_.erase(line.id) == 0) {
      return false;
    }
    for (const auto& [tool, only_reads] : line.tools()) {
      read_only_.erase(tool);
      if (only_reads && read_only_.size() < most_noted_names) {
        read_only_.insert(tool);
      }
    }
    return true;
  }

  void read_client() {
    PipeReader input(STDIN_FILENO, [this] { return streams_.is_server_gone.load(); });
    while (auto text = input.line()) {
      if (text->find_first_not_of(" \t\r") != std::string::npos) {
        std::ranges::replace(*text, '\r', ' ');  // some servers would see a line's end there
        take_from_client(*text);
      }
    }
    calls_.give_up();
    is_input_closed_ = true;
    streams_.close_server();
  }

  void take_from_client(const std::string& text) {
    const Line line = Line::from_client(text);
    std::unique_lock lock(mutex_);
    if (line.kind == Line::Kind::list && lists_.size() < most_noted_names) {
      lists_.insert(line.id);
    }
    const bool is_read_only = read_only_.contains(std::string(line.tool()));
    lock.unlock();
    if (line.kind == Line::Kind::cancel) {
      calls_.cancel(line.id);
      streams_.to_server(text);
    } else if (line.kind == Line::Kind::refused) {
      streams_.refuse(line, "bad_request: " + line.problem);
    } else if (calls_.is_open(line.id)) {
      streams_.refuse(line, "bad_request: an earlier call with this id has no answer yet");
    } else if (line.kind == Line::Kind::heard) {
      hear(line);
    } else if (line.kind == Line::Kind::call) {
      calls_.start(line, text, is_read_only);
    } else {
      streams_.to_server(text);
    }
  }

  void hear(const Line& line) {
    const auto ids = line.heard();
    const auto error = ids ? runner_.say_heard(*ids)
                           : Error{R"(Give the ids from maybe_done, as {"operations": ["op_7"]}.)"};
    streams_.to_client(line.result(error ? error->message : "Noted. Do not make those calls again.",
                                   error.has_value()));
  }

  const std::string origin_;
  const Runner& runner_;
  PipedCommand server_;
  McpStreams streams_;
  ToolCalls calls_;
  std::atomic<bool> is_input_closed_ = false;
  net::Instant stop_at_ = net::Clock::now() + time_to_end;
  int next_signal_ = SIGTERM;

  std::mutex mutex_;             // for these two
  std::set<std::string> lists_;  // the ids of those that await their answers
  std::set<std::string> read_only_;
};

}  // namespace

int stand_in_for(const std::string& server, const std::vector<std::string>& command,
                 const Runner& runner) {
  return StandIn(server, command, runner).run();
}

}  // namespace picket::worker
