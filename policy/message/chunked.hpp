#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace picket {

/// Whose message is read. A request is held to the grammar; an answer is mended (see mending.hpp).
enum class Sender : std::uint8_t { client, server };

/// Decodes RFC 9112's chunked coding, however its bytes are split, and buffers no data. Extensions
/// are dropped, and so are a client's trailers. Beast's decoder puts no bound on either.
class ChunkDecoder {
 public:
  static constexpr std::size_t max_line_bytes = 4096;
  static constexpr std::size_t max_trailer_bytes = std::size_t{32} * 1024;

  explicit ChunkDecoder(Sender sender = Sender::client) : sender_(sender) {}

  /// Consumes from the front of `input`, and returns the next run of data. That is empty if more
  /// input is needed, or the body has ended or is malformed.
  std::string_view next(std::string_view& input);

  bool is_done() const { return state_ == State::done; }
  bool is_malformed() const { return state_ == State::malformed; }

  /// Whether a server's chunks have been read although they break the grammar.
  bool is_mended() const { return is_mended_; }
  /// The lines of a server's trailers, as they came.
  std::string_view trailer_lines() const { return trailer_lines_; }

 private:
  enum class State : std::uint8_t {
    size_start,
    size,
    after_size,
    extension,
    size_lf,
    data,
    data_cr,
    data_lf,
    trailer_start,
    trailer,
    trailer_lf,
    last_lf,
    done,
    malformed,
  };

  void skip_framing(std::string_view& input);
  State step(char c);
  State step_in_size(char c);
  State overlook(char c) const;

  Sender sender_;
  bool is_mended_ = false;
  State state_ = State::size_start;
  std::uint64_t remaining_ = 0;
  std::size_t framing_bytes_ = 0;
  std::string trailer_lines_;
};

}  // namespace picket
