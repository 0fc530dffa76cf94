#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace picket {

/// Decodes RFC 9112's chunked coding strictly, however its bytes are split, and buffers nothing.
/// Extensions and trailers are dropped. Beast's decoder puts no bound on either.
class ChunkDecoder {
 public:
  static constexpr std::size_t max_line_bytes = 4096;
  static constexpr std::size_t max_trailer_bytes = std::size_t{32} * 1024;

  /// Consumes from the front of `input`, and returns the next run of data. That is empty if more
  /// input is needed, or the body has ended or is malformed.
  std::string_view next(std::string_view& input);

  bool is_done() const { return state_ == State::done; }
  bool is_malformed() const { return state_ == State::malformed; }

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

  State state_ = State::size_start;
  std::uint64_t remaining_ = 0;
  std::size_t framing_bytes_ = 0;
};

}  // namespace picket
