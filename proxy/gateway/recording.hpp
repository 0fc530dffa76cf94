#pragma once

#include <memory>

#include "proxy/gateway/passage.hpp"

namespace picket::gateway {

/// An attempt's answer, kept for replays as it arrives.
class Recording {
 public:
  explicit Recording(Passage& passage)
      : passage_(passage), body_(passage.services.spool_space, http::Spool::Limit::none) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { clear(); }

  void append(std::string_view bytes);

  /// Large answers take turns, so that a slow ledger cannot make them fill the memory.
  bool can_load() const;
  /// The whole answer in memory, or null if it is not to be kept. `clear` ends the turn.
  std::shared_ptr<const Response> load(ResponseHead head);
  void clear();

 private:
  void give_up(const Error& error);

  Passage& passage_;
  http::Spool body_;  // max_recorded bounds it: others' uploads must not cost an answer its replay
  bool is_wanted_ = passage_.intent.key.has_value();
  std::uint64_t size_ = 0;
  std::uint64_t charge_ = 0;
};

}  // namespace picket::gateway
