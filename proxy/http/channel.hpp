#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "policy/base/bytes.hpp"
#include "proxy/net/budget.hpp"
#include "proxy/net/stream.hpp"

namespace picket::http {

/// A stream, with what has been read but not consumed, and what is still to be written.
/// An idle channel holds no buffer.
class Channel {
 public:
  /// Most messages fit, and many such buffers fit in the processor's cache.
  static constexpr std::size_t least_buffer = 1536;
  /// A larger one comes out of the budget of memory, unless a head needs it.
  static constexpr std::size_t medium_buffer = std::size_t{8} * 1024;
  static constexpr std::size_t max_input = std::size_t{128} * 1024;

  explicit Channel(net::Stream stream) : stream_(std::move(stream)) {}

  net::Stream& stream() { return stream_; }

  /// Views into the input last until the next `fill`, even when they have been consumed.
  std::string_view input() const { return {buffer_.get() + start_, end_ - start_}; }
  void consume(std::size_t bytes) { start_ += bytes; }

  /// Reads more input, without waiting.
  net::Io fill();

  /// The output is a text that the channel owns, then a body that it may borrow until that is
  /// flushed. Add to neither while a body is queued.
  Bytes& text() { return text_; }
  void queue_body(std::string_view body, bool as_chunk, bool is_last);
  /// Ends a chunked body with trailers. Both are copied.
  void queue_last_chunk(std::string_view body, std::string_view trailer_lines);

  /// Writes output without waiting. `ok` means that none is left.
  net::Io flush();

  /// Writes the output that is left after a `flush` that has ended so. The timeout starts again
  /// with each byte that leaves.
  Async<bool> finish_flush(net::Io status, net::Timeout timeout);

  /// Counts the bytes in both directions: while it stands still, the peer is silent.
  std::uint64_t traffic() const { return traffic_; }

 private:
  struct GiveBack {
    std::size_t bytes;
    void operator()(char* buffer) const { net::recycler.give_back(buffer, bytes); }
  };
  using Buffer = std::unique_ptr<char, GiveBack>;

  void make_room();
  void drop_buffer();

  net::Stream stream_;
  Buffer buffer_{nullptr, {0}};
  net::Share room_;
  std::size_t capacity_ = 0;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::size_t wanted_ = least_buffer;

  Bytes text_;
  std::size_t text_sent_ = 0;
  std::string_view body_;
  std::string_view tail_;
  std::uint64_t traffic_ = 0;
};

/// Copies bytes both ways until both sides have closed, one fails, or neither has sent for `idle`.
Async<> tunnel(Channel& one, Channel& other, net::Timeout idle);

}  // namespace picket::http
