#include "proxy/services/arming.hpp"

#include "proxy/ledger/commands/probes.hpp"
#include "proxy/ledger/queries/operations.hpp"
#include "proxy/services/slices.hpp"

namespace picket {
namespace {

/// The steps of late_probes.hpp, for so many operations at a time.
class Arming {
 public:
  Arming(ledger::Ledger& ledger, const Routes& routes, const net::Stream* client)
      : ledger_(ledger), routes_(routes), client_(client), rivals_(routes) {}

  Async<std::optional<Refusal>> run() {
    for (const State state : {State::in_flight, State::unknown}) {
      ledger::OperationFilter filter{.caller = anyone_, .selection = {.state = state}};
      filter.belongs = [this](const Operation& it) {
        return late_probe_for(it, routes_).has_value();
      };
      const auto find = pages_of(ledger_, filter);
      const auto use = [this](const std::vector<Operation>& operations) { return arm(operations); };
      const auto refusal = co_await each_page(client_, find, use);
      if (refusal) {
        co_return refusal;
      }
    }
    co_return co_await clear();
  }

 private:
  static constexpr std::size_t most_watched = 32'768;

  Async<std::optional<Refusal>> arm(const std::vector<Operation>& operations) {
    std::vector<LateProbe> probes;
    for (const Operation& operation : operations) {
      if (auto late = late_probe_for(operation, routes_)) {
        rivals_.watch(operation, late->plan);
        probes.push_back(std::move(*late));
      }
    }
    const auto refusal = co_await change_each(ledger_, ledger::arm_late, std::move(probes), tally_);
    if (refusal || rivals_.size() < most_watched) {
      co_return refusal;
    }
    co_return co_await clear();
  }

  Async<std::optional<Refusal>> note(const std::vector<Operation>& operations) {
    for (const Operation& operation : operations) {
      rivals_.note(operation);
    }
    co_return std::nullopt;
  }

  Async<std::optional<Refusal>> clear() {
    if (rivals_.size() == 0) {
      co_return std::nullopt;
    }
    ledger::OperationFilter filter{.caller = anyone_};
    filter.belongs = [this](const Operation& it) { return rivals_.is_concerned_by(it); };
    const auto find = pages_of(ledger_, filter);
    const auto use = [this](const std::vector<Operation>& operations) { return note(operations); };
    std::optional<Refusal> refusal = co_await each_page(client_, find, use);

    std::vector<Clearance> left = rivals_.take_clearances();
    for (Pace pace(client_); !refusal && !left.empty();) {
      const auto first = left.end() - std::min<std::ptrdiff_t>(std::ssize(left), slice_rows);
      std::vector<Clearance> slice(first, left.end());
      left.erase(first, left.end());
      refusal = co_await change_each(ledger_, ledger::clear_late, std::move(slice), tally_);
      if (!refusal) {
        refusal = co_await pace.rest();
      }
    }
    co_return refusal;
  }

  const Caller anyone_;
  ledger::Ledger& ledger_;
  const Routes& routes_;
  const net::Stream* client_;
  Rivals rivals_;
  Sliced tally_;
};

}  // namespace

Async<std::optional<Refusal>> arm_late_probes(Services& services, const net::Stream* client) {
  const auto settings = services.settings.get();
  if (!settings->routes.has_probe()) {
    co_return std::nullopt;
  }
  Arming arming(services.ledger, settings->routes, client);
  co_return co_await arming.run();
}

Async<> keep_arming(Services& services) {
  using namespace std::chrono_literals;
  std::weak_ptr<const config::Settings> done_for;
  while (!net::Loop::current().is_stopping()) {
    if (const auto settings = services.settings.get(); settings != done_for.lock()) {
      const auto refusal = co_await arm_late_probes(services, nullptr);
      done_for = refusal ? nullptr : settings;
    }
    co_await net::sleep({.span = 500ms, .grace = 0s});
  }
}

}  // namespace picket
