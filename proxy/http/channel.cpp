#include "proxy/http/channel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "proxy/net/budgets.hpp"

namespace picket::http {
namespace {

/// The size of the buffer for the read after one that left so many bytes in it.
std::size_t buffer_after(std::size_t bytes) {
  if (bytes < Channel::least_buffer) {
    return Channel::least_buffer;
  }
  return bytes < Channel::medium_buffer ? Channel::medium_buffer : Channel::max_input;
}

/// Copies until it cannot go on, and says why. `closed` is passed on to the receiver.
net::Io copy(Channel& from, Channel& to) {
  net::Io status = to.flush();
  while (status == net::Io::ok) {
    if (from.input().empty()) {
      status = from.fill();
    } else {
      to.queue_body(from.input(), false, false);
      from.consume(from.input().size());
      status = to.flush();
    }
  }
  if (status == net::Io::closed) {
    to.stream().close_sending();
  }
  return status;
}

}  // namespace

void Channel::make_room() {
  const std::string_view unread = input();
  invariant(unread.size() < max_input, "input is consumed or refused before it fills the buffer");
  if (capacity_ < wanted_ && wanted_ == max_input &&
      !room_.add(net::memory.try_take_buffer(max_input))) {
    wanted_ = std::clamp(2 * unread.size(), medium_buffer, max_input);
  }
  if (capacity_ < wanted_) {
    Buffer larger(static_cast<char*>(net::recycler.take(wanted_)), {wanted_});
    std::ranges::copy(unread, larger.get());
    buffer_ = std::move(larger);
    capacity_ = wanted_;
  } else if (start_ > 0) {
    std::ranges::copy(unread, buffer_.get());
  }
  start_ = 0;
  end_ = unread.size();
}

void Channel::drop_buffer() {
  buffer_.reset();
  room_.shrink_to(0);
  capacity_ = start_ = end_ = 0;
}

net::Io Channel::fill() {
  if (start_ == end_ && stream_.is_drained()) {
    drop_buffer();
    return net::Io::blocked;
  }
  make_room();
  const net::Moved moved = stream_.read({buffer_.get() + end_, capacity_ - end_});
  end_ += moved.bytes;
  traffic_ += moved.bytes;
  if (moved.bytes > 0) {
    wanted_ = buffer_after(end_);
  } else if (end_ == 0) {
    drop_buffer();
  }
  return moved.status;
}

void Channel::queue_body(std::string_view body, bool as_chunk, bool is_last) {
  constexpr std::size_t most_copied = 1024;  // one buffer is cheaper to send than several
  std::string_view tail = as_chunk && is_last ? "0\r\n\r\n" : "";
  if (as_chunk && !body.empty()) {
    text_.append(fmt::format("{:x}\r\n", body.size()));
    tail = is_last ? "\r\n0\r\n\r\n" : "\r\n";
  }
  if (body.size() <= most_copied) {
    text_.append(body, tail);
  } else {
    body_ = body;
    tail_ = tail;
  }
}

void Channel::queue_last_chunk(std::string_view body, std::string_view trailer_lines) {
  if (!body.empty()) {
    text_.append(fmt::format("{:x}\r\n", body.size()), body, "\r\n");
  }
  text_.append("0\r\n", trailer_lines, "\r\n");
}

net::Io Channel::flush() {
  while (text_sent_ < text_.size() || !body_.empty() || !tail_.empty()) {
    const std::array parts{text_.view().substr(text_sent_), body_, tail_};
    const net::Moved moved =
        stream_.write(std::span(parts).first(body_.empty() && tail_.empty() ? 1 : parts.size()));
    if (moved.status != net::Io::ok) {
      return moved.status;
    }
    traffic_ += moved.bytes;
    const std::size_t from_text = std::min(moved.bytes, parts.front().size());
    const std::size_t from_body = std::min(moved.bytes - from_text, body_.size());
    text_sent_ += from_text;
    body_.remove_prefix(from_body);
    tail_.remove_prefix(moved.bytes - from_text - from_body);
  }
  text_.clear();
  text_sent_ = 0;
  if (text_.capacity() > medium_buffer) {
    text_ = {};
  }
  return net::Io::ok;
}

Async<bool> Channel::finish_flush(net::Io status, net::Timeout timeout) {
  while (status == net::Io::blocked) {
    const net::Deadline deadline(timeout);
    const std::uint64_t before = traffic_;
    while (status == net::Io::blocked && traffic_ == before) {
      const bool is_ready = co_await stream_.changed(deadline);
      status = is_ready ? flush() : net::Io::failed;
    }
  }
  if (status != net::Io::ok) {
    body_ = tail_ = {};
  }
  co_return status == net::Io::ok;
}

Async<> tunnel(Channel& one, Channel& other, net::Timeout idle) {
  net::Io there = net::Io::blocked;
  net::Io back = net::Io::blocked;
  for (bool is_ready = true; is_ready;) {
    there = there == net::Io::blocked ? copy(one, other) : there;
    back = back == net::Io::blocked ? copy(other, one) : back;
    if (there == net::Io::failed || back == net::Io::failed ||
        (there == net::Io::closed && back == net::Io::closed)) {
      break;
    }
    is_ready = co_await one.stream().changed_or(other.stream(), net::Deadline(idle));
  }
}

}  // namespace picket::http
