#include "policy/message/event_stream.hpp"

#include <utility>

#include "policy/base/text.hpp"

namespace picket {
namespace {

/// A stream can go on for hours after one large event.
void empty_out(std::string& text) {
  constexpr std::size_t most_kept = 65'536;
  text.clear();
  if (text.capacity() > most_kept) {
    text.shrink_to_fit();
  }
}

}  // namespace

void EventStream::read(std::string_view piece, const EachEvent& each_event) {
  while (!piece.empty()) {
    if (std::exchange(follows_cr_, false) && piece.front() == '\n') {
      piece.remove_prefix(1);
      continue;
    }
    const std::string_view text = piece.substr(0, piece.find_first_of("\r\n"));
    is_line_blank_ = is_line_blank_ && text.empty();
    is_skipping_ = is_skipping_ || data_.size() + line_.size() + text.size() > most_bytes_;
    line_ += is_skipping_ ? "" : text;
    if (text.size() == piece.size()) {
      return;
    }
    follows_cr_ = piece[text.size()] == '\r';
    piece.remove_prefix(text.size() + 1);
    end_line(each_event);
  }
}

void EventStream::end_line(const EachEvent& each_event) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (std::exchange(is_first_line_, false) && line_.starts_with(byte_order_mark)) {
    line_.erase(0, byte_order_mark.size());
  }
  if (std::exchange(is_line_blank_, true)) {
    if (std::exchange(is_skipping_, false)) {
      has_skipped_ = true;
    } else if (!data_.empty()) {
      each_event(std::string_view(data_).substr(0, data_.size() - 1));
    }
    empty_out(data_);
  } else if (const auto [field, value] = cut(line_, ':'); field == "data" && !is_skipping_) {
    data_.append(value.substr(value.starts_with(' ') ? 1 : 0)).append("\n");
  } else if (field == "id" && !is_skipping_) {
    last_id_ = value.substr(value.starts_with(' ') ? 1 : 0, 1024);
  }
  empty_out(line_);
}

}  // namespace picket
