#include "policy/message/chunked.hpp"

#include "policy/base/text.hpp"
#include "policy/message/message.hpp"

namespace picket {

std::string_view ChunkDecoder::next(std::string_view& input) {
  skip_framing(input);
  if (state_ != State::data) {
    return {};
  }
  const std::string_view data = input.substr(0, std::min<std::uint64_t>(remaining_, input.size()));
  input.remove_prefix(data.size());
  remaining_ -= data.size();
  if (remaining_ == 0) {
    state_ = State::data_cr;
    framing_bytes_ = 0;
    skip_framing(input);  // so that the caller knows if this data is the last
  }
  return data;
}

void ChunkDecoder::skip_framing(std::string_view& input) {
  while (!input.empty() && state_ != State::data && state_ < State::done) {
    const std::size_t limit = state_ >= State::trailer_start ? max_trailer_bytes : max_line_bytes;
    const char c = input.front();
    input.remove_prefix(1);
    if (++framing_bytes_ > limit) {
      state_ = State::malformed;
      return;
    }
    State next = step(c);
    if (sender_ == Sender::server) {
      if (next == State::malformed) {
        is_mended_ = true;
        next = overlook(c);
      }
      if (next == State::trailer || state_ == State::trailer || state_ == State::trailer_lf) {
        trailer_lines_ += c;
      }
    }
    state_ = next;
  }
}

/// Where a byte leads that the grammar has no place for. A line may end in LF after any number of
/// CRs, and may hold anything once its size has clearly ended. Data must still end where it said.
ChunkDecoder::State ChunkDecoder::overlook(char c) const {
  const State after_size_line = remaining_ > 0 ? State::data : State::trailer_start;
  switch (state_) {
    case State::size_start:
      return c == ' ' || c == '\t' ? state_ : State::malformed;
    case State::size:
      return c == '\n' ? after_size_line : State::malformed;  // or 0x10 would end the body
    case State::after_size:
    case State::extension:
      return c == '\n' ? after_size_line : State::extension;
    case State::data_cr:
      return c == '\n' ? State::size_start : State::malformed;
    case State::trailer_start:
      return c == '\n' ? State::done : State::trailer;
    case State::trailer:
      return c == '\n' ? State::trailer_start : State::trailer;
    case State::trailer_lf:
      return State::trailer;
    default:
      return c == '\r' ? state_ : State::malformed;
  }
}

ChunkDecoder::State ChunkDecoder::step(char c) {
  const auto expect = [c](char wanted, State then) {
    return c == wanted ? then : State::malformed;
  };
  const auto in_line = [c](State stay, State at_end) {
    if (c == '\r') {
      return at_end;
    }
    return is_header_value({&c, 1}) ? stay : State::malformed;
  };
  switch (state_) {
    case State::size_start:
    case State::size:
    case State::after_size:
      return step_in_size(c);
    case State::extension:
      return in_line(State::extension, State::size_lf);
    case State::size_lf:
      return expect('\n', remaining_ > 0 ? State::data : State::trailer_start);
    case State::data_cr:
      return expect('\r', State::data_lf);
    case State::data_lf:
      return expect('\n', State::size_start);
    case State::trailer_start:
      return in_line(State::trailer, State::last_lf);
    case State::trailer:
      return in_line(State::trailer, State::trailer_lf);
    case State::trailer_lf:
      return expect('\n', State::trailer_start);
    case State::last_lf:
      return expect('\n', State::done);
    default:
      return state_;
  }
}

ChunkDecoder::State ChunkDecoder::step_in_size(char c) {
  if (const auto digit = hex_digit(c); digit && state_ != State::after_size) {
    if (remaining_ >> 59U != 0) {
      return State::malformed;
    }
    remaining_ = remaining_ << 4U | *digit;
    return State::size;
  }
  if (state_ == State::size_start) {
    return State::malformed;
  }
  if (c == ' ' || c == '\t') {
    return State::after_size;
  }
  if (c == ';') {
    return State::extension;
  }
  return c == '\r' ? State::size_lf : State::malformed;
}

}  // namespace picket
