#pragma once

#include <memory>
#include <string>

#include "policy/routing/intent.hpp"
#include "proxy/http/spool.hpp"
#include "proxy/services/services.hpp"

namespace picket::gateway {

/// An attempt's answer, kept as it arrives, for replays and for the rules that will judge it.
///
/// If the spool fails it, it waits for memory for all that can still come, so that the upstream is
/// slowed down and nothing is dropped.
class Recording {
 public:
  Recording(Services& services, const Route& route, const Intent& intent, OperationId operation,
            net::Share descriptor)
      : route_(route),
        operation_(operation),
        spool_(services.spool_space, http::Spool::Limit::none, std::move(descriptor)),
        is_wanted_(intent.key || intent.recorded_read),
        is_observed_(intent.is_observed) {}

  /// The rules will want the first `judged` bytes.
  void begin(std::optional<std::uint64_t> length, std::uint64_t judged);
  /// False if it takes `append` to keep them.
  bool append_at_once(std::string_view bytes);
  Async<> append(std::string_view bytes);

  /// All that is kept. It may be read into `scratch`.
  Async<Result<std::string_view>> view(std::string& scratch);

  /// The whole answer, or null if it is not to be kept or `is_lost`. A large one waits its turn for
  /// memory, which it holds until `clear`.
  Async<std::shared_ptr<const Response>> load(ResponseHead& head, const net::IsWanted& is_wanted);
  /// Whether an answer that was to be kept could not be. Its client must not get all of it.
  bool is_lost() const { return is_lost_; }
  void clear();

 private:
  std::uint64_t most_kept() const;
  void count(std::string_view bytes);
  Async<std::optional<Error>> move_to_memory();
  void give_up(const Error& error);

  const Route& route_;
  OperationId operation_;
  http::Spool spool_;  // max_recorded bounds it: others' uploads must not cost an answer its replay
  std::string text_;   // in place of the spool, once that has failed
  net::Share in_memory_;
  std::optional<std::uint64_t> length_;
  std::uint64_t judged_ = 0;
  std::uint64_t size_ = 0;
  bool is_wanted_;
  bool is_observed_;
  bool is_lost_ = false;
};

}  // namespace picket::gateway
