#pragma once

#include <cstdint>
#include <string_view>

#include "proxy/net/budget.hpp"
#include "proxy/services/services.hpp"

namespace picket {

/// A request's right to be at its upstream, with the descriptors that it needs there. Slots are
/// what keeps one sick upstream from taking what the others need: see policy/shares.hpp.
class Slot {
 public:
  enum class Use : std::uint8_t {
    call,
    recorded_call,  // with a descriptor for the answer's spool
    probe,          // which waits out any shortage, as no client is there to try again
  };

  /// `settings` must outlive it. It is empty until it is taken.
  Slot(Services& services, const config::Settings& settings, const Route& route, Use use)
      : services_(services),
        settings_(settings),
        route_(route),
        loads_(settings.loads_of(route)),
        use_(use) {}
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot() { give_back(); }

  /// Why there is no use in trying for it now; empty if there is.
  std::string_view why_hopeless() const;

  bool try_take();
  /// After that has failed. It waits only while the route has answers for others, as clients that
  /// wait for a silent upstream would fill the listener. Gives why there is no slot, or nothing.
  Async<std::string_view> wait(Duration patience, net::IsWanted is_wanted);

  net::Share descriptor_for_recording() {
    return use_ == Use::recorded_call ? descriptors_.split(1) : net::Share();
  }

  /// The upstream has answered in full, so the request no longer counts as being there.
  void note_answer();
  void give_back();

 private:
  std::string_view shortage() const;
  bool is_route_full() const;
  bool is_worth_waiting() const;
  bool has_room_to_wait() const;
  void stop_counting();

  Services& services_;
  const config::Settings& settings_;
  const Route& route_;
  const config::Loads& loads_;
  Use use_;
  bool is_counted_ = false;
  net::Share descriptors_;
};

}  // namespace picket
