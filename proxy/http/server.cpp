#include "proxy/http/server.hpp"

#include <fmt/core.h>

#include "policy/base/units.hpp"
#include "policy/message/target.hpp"
#include "proxy/http/logins.hpp"

namespace picket::http {
namespace {

using namespace std::chrono_literals;

constexpr net::Timeout idle_timeout{.span = 75s, .grace = 0s, .is_serving = true};
constexpr net::Timeout head_timeout{.span = 30s, .grace = 1s, .is_serving = true};
constexpr net::Timeout brief_timeout{.span = 2s, .grace = 1s, .is_serving = true};
constexpr Duration longest_farewell = 30s;

/// Each is looked for among all headers.
constexpr std::size_t most_connection_options = 32;

/// RFC 9112 asks a server to ignore empty lines before a request.
void skip_empty_lines(Channel& channel) {
  while (channel.input().starts_with("\r\n")) {
    channel.consume(2);
  }
}

/// The framing of the request's body, if its head is fit to be served.
Checked<Framing> check_head(const Result<RequestHead>& head) {
  if (!head) {
    return Refusal(Code::bad_request, "the request is not valid HTTP/1.1: " + head.error().message);
  }
  const auto framing = request_framing(*head);
  if (!framing) {
    return Refusal(Code::bad_request, "the body's framing is in doubt: " + framing.error().message);
  }
  if (head->headers.list("Connection").size() > most_connection_options) {
    return Refusal(Code::bad_request, fmt::format("the Connection header has over {} options",
                                                  most_connection_options));
  }
  const auto host = head->headers.only("Host");
  const bool may_lack_host = head->is_http_1_0 && !head->headers.repeats("Host");
  if (host ? !is_authority(*host) : !may_lack_host) {
    return Refusal(Code::bad_request, "the request needs one well-formed Host header");
  }
  return *framing;
}

/// The head at the front of the input, once it is whole or is known to be bad.
std::optional<Checked<std::string_view>> take_head(Channel& channel, HeadScanner& scanner) {
  const std::string_view input = channel.input();
  if (input.empty() || input == "\r") {
    return std::nullopt;
  }
  if (!is_http_token(input.substr(0, 1))) {
    return Refusal(Code::bad_request, "the request is not plain HTTP");
  }
  switch (scanner.scan(input, max_request_head)) {
    case HeadScanner::Status::incomplete:
      return std::nullopt;
    case HeadScanner::Status::too_large:
      return Refusal(
          Code::headers_too_large,
          fmt::format("the request line and headers are over {}", format_size(max_request_head)));
    case HeadScanner::Status::bare_line_feed:
      return Refusal(Code::bad_request, "a line of the request ends in LF, not CRLF");
    case HeadScanner::Status::complete:
      break;
  }
  channel.consume(scanner.size());
  return input.substr(0, scanner.size());
}

/// Nothing if the client has closed, or has taken too long.
Async<std::optional<Checked<std::string_view>>> read_head(Channel& channel, net::Timeout idle) {
  HeadScanner scanner;
  net::Deadline deadline(idle);
  bool has_begun = false;
  while (true) {
    skip_empty_lines(channel);
    if (auto head = take_head(channel, scanner)) {
      co_return head;
    }
    if (!channel.input().empty() && !std::exchange(has_begun, true)) {
      deadline = net::Deadline({std::min(head_timeout.span, idle.span), head_timeout.grace, true});
    }
    const net::Io status = channel.fill();
    if (status == net::Io::blocked) {
      const bool is_ready = co_await channel.stream().changed(deadline);
      if (!is_ready) {
        co_return std::nullopt;
      }
    } else if (status != net::Io::ok) {
      co_return std::nullopt;
    }
  }
}

/// Closing with input unread would reset the connection, and could destroy the answer on its way.
Async<> say_farewell(Channel& channel) {
  channel.stream().close_sending();
  const net::Instant latest = net::Clock::now() + longest_farewell;
  for (net::Io status = net::Io::ok; status == net::Io::ok && net::Clock::now() < latest;) {
    channel.consume(channel.input().size());
    status = channel.fill();
    if (status == net::Io::blocked) {
      const bool is_ready = co_await channel.stream().changed(net::Deadline(brief_timeout));
      status = is_ready ? net::Io::ok : net::Io::failed;
    }
  }
}

Async<bool> skip_body(Exchange& exchange) {
  while (!exchange.body().is_done()) {
    const auto piece = co_await exchange.read_body();
    if (!piece) {
      co_return false;
    }
  }
  co_return true;
}

Async<> refuse_and_close(Channel& channel, const std::string& peer, Handler& handler,
                         Refusal refusal) {
  RequestHead unknown;
  unknown.headers.add("Connection", "close");
  std::shared_ptr<Logins> logins;
  Exchange exchange(channel, peer, logins, std::move(unknown), Framing{});
  co_await handler.reject(exchange, std::move(refusal));
  co_await say_farewell(channel);
}

}  // namespace

Async<> converse(Channel& channel, const std::string& peer, Handler& handler,
                 std::optional<Refusal> turn_away) {
  std::shared_ptr<Logins> logins;
  for (bool goes_on = true; goes_on;) {
    const auto text = co_await read_head(channel, turn_away ? brief_timeout : idle_timeout);
    if (!text) {
      co_return;
    }
    if (turn_away || !*text) {
      Refusal refusal = turn_away ? *turn_away : text->error();
      co_await refuse_and_close(channel, peer, handler, std::move(refusal));
      co_return;
    }
    Result<RequestHead> head = parse_request_head(**text);
    const Checked<Framing> framing = check_head(head);
    if (!framing) {
      co_await refuse_and_close(channel, peer, handler, framing.error());
      co_return;
    }
    head->login = logins ? logins->latest : nullptr;
    Exchange exchange(channel, peer, logins, std::move(*head), *framing);
    co_await handler.handle(exchange);
    if (exchange.is_broken()) {
      co_return;
    }
    goes_on = exchange.can_continue();
    if (goes_on && !exchange.body().is_done()) {
      goes_on = co_await skip_body(exchange);
    }
  }
  logins.reset();
  co_await say_farewell(channel);
}

Async<> serve(net::Accepted accepted, std::optional<net::TlsContext> tls, Handler& handler,
              std::optional<Refusal> turn_away) {
  auto stream = net::Stream::adopt(std::move(accepted.socket));
  if (!stream) {
    co_return;
  }
  if (tls) {
    const net::Deadline deadline(turn_away ? brief_timeout : head_timeout);
    const auto error = co_await stream->start_tls(*tls, nullptr, deadline);
    if (error) {
      co_return;
    }
  }
  Channel channel(std::move(*stream));
  co_await converse(channel, accepted.peer, handler, std::move(turn_away));
}

}  // namespace picket::http
