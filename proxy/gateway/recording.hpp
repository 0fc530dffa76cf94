#pragma once

#include <memory>

#include "policy/routing/intent.hpp"
#include "proxy/http/spool.hpp"
#include "proxy/services/services.hpp"

namespace picket::gateway {

/// An attempt's answer, kept for replays as it arrives.
class Recording {
 public:
  Recording(Services& services, const Route& route, const Intent& intent, OperationId operation)
      : loaded_bytes_(services.loaded_answer_bytes),
        max_bytes_(route.max_recorded),
        operation_(operation),
        body_(services.spool_space, http::Spool::Limit::none),
        is_wanted_(intent.key.has_value()),
        is_observed_(intent.is_observed) {}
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

  std::atomic<std::uint64_t>& loaded_bytes_;
  std::uint64_t max_bytes_;
  OperationId operation_;
  http::Spool body_;  // max_recorded bounds it: others' uploads must not cost an answer its replay
  bool is_wanted_;
  bool is_observed_;
  std::uint64_t size_ = 0;
  std::uint64_t charge_ = 0;
};

}  // namespace picket::gateway
