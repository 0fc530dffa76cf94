#pragma once

#include <cstdint>
#include <string_view>

#include "policy/message/chunked.hpp"
#include "proxy/http/channel.hpp"
#include "proxy/http/framing.hpp"

namespace picket::http {

/// The next part of a body. Its bytes last until the source is polled again.
struct Piece {
  enum class Status : std::uint8_t {
    more,     // some bytes, and the body may go on
    last,     // the body ends with these bytes, which may be none
    blocked,  // nothing yet
    cut,      // the body broke off
    malformed,
  };

  Status status;
  std::string_view bytes;

  bool has_failed() const { return status == Status::cut || status == Status::malformed; }
};

/// Where a body that is being sent comes from.
class BodySource {
 public:
  virtual ~BodySource() = default;

  virtual Piece poll() = 0;

  /// What to wait for after `blocked`, if the bytes come from a peer.
  virtual net::Stream* stream() { return nullptr; }
  /// If they come from the disk, this gives the next piece after `blocked`.
  virtual Async<Piece> fetch() { co_return poll(); }
};

/// Takes one body off a channel.
class BodyReader final : public BodySource {
 public:
  BodyReader(Channel& channel, Framing framing, Sender sender = Sender::client);

  Piece poll() override;
  net::Stream* stream() override { return &channel_->stream(); }

  const Framing& framing() const { return framing_; }
  const ChunkDecoder& chunks() const { return chunks_; }
  bool is_done() const { return is_done_; }
  std::uint64_t received() const { return received_; }

  /// The whole body, if it has a length and has arrived, and none of it is taken. It stays untaken.
  std::optional<std::string_view> peek() const {
    const auto size = framing_.size();
    const std::string_view input = channel_->input();
    return size && *size <= input.size() && received_ == 0 ? std::optional(input.substr(0, *size))
                                                           : std::nullopt;
  }

 private:
  std::string_view take();

  Channel* channel_;
  Framing framing_;
  ChunkDecoder chunks_;
  std::uint64_t received_ = 0;
  bool is_done_;
};

/// A body that is in memory.
class TextSource final : public BodySource {
 public:
  explicit TextSource(std::string_view text) : text_(text) {}
  Piece poll() override { return {Piece::Status::last, text_}; }

 private:
  std::string_view text_;
};

}  // namespace picket::http
