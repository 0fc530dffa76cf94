#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace picket {

/// Reads server-sent events, however their bytes are split, and keeps only their data and the
/// latest id.
class EventStream {
 public:
  using EachEvent = std::function<void(std::string_view data)>;

  /// An event over `most_bytes` is skipped.
  explicit EventStream(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  void read(std::string_view piece, const EachEvent& each_event);
  /// Of the event that has begun.
  std::size_t pending_bytes() const { return is_skipping_ ? 0 : line_.size() + data_.size(); }
  /// The id from which a client would take the stream up again.
  const std::string& last_id() const { return last_id_; }

  bool has_skipped() const { return has_skipped_; }

 private:
  void end_line(const EachEvent& each_event);

  std::size_t most_bytes_;
  std::string line_;
  std::string data_;
  std::string last_id_;
  bool is_line_blank_ = true;
  bool is_first_line_ = true;
  bool follows_cr_ = false;
  bool is_skipping_ = false;
  bool has_skipped_ = false;
};

}  // namespace picket
