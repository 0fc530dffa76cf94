#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "policy/state/ruling.hpp"
#include "proxy/ledger/transaction.hpp"

namespace picket::ledger {

/// One question to the ledger. Its asker owns it, and touches it only after the engine has handed
/// it back, which is after the commit.
class Command {
 public:
  explicit Command(Duration wait_at_most) : patience(wait_at_most) {}
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  /// Names the rows that `run` will read, so that a batch can load them in one step.
  virtual void want(Wanted& wanted) const = 0;

  /// Decides, or returns what to wait for before being run afresh.
  virtual std::optional<Wait> run(Transaction& transaction) = 0;

  /// Replaces the decision.
  virtual void refuse(Refusal refusal) = 0;

  /// Whether the asker has gone, so that waiting is pointless.
  virtual bool is_abandoned() const { return false; }

  const Duration patience;
  void* asker = nullptr;      // for whoever hands the answer back
  std::uint64_t arrival = 0;  // these three are the engine's
  std::optional<Topic> line;
  std::optional<Time> deadline;  // set when it first waits
};

template <class T, class Request>
using Decide = Decision<T> (*)(Transaction&, const Request&);

/// A command made of a function and its request. An overload of `want_rows` for the request, if
/// there is one, names its rows.
template <class T, class Request>
class Question : public Command {
 public:
  Question(Decide<T, Request> decide, const Request& request, Duration wait_at_most)
      : Command(wait_at_most), decide_(decide), request_(request) {}

  void want(Wanted& wanted) const override {
    if constexpr (requires { want_rows(wanted, request_); }) {
      want_rows(wanted, request_);
    }
  }

  std::optional<Wait> run(Transaction& transaction) override {
    Decision<T> decision = decide_(transaction, request_);
    if (auto* const wait = std::get_if<Wait>(&decision)) {
      return std::move(*wait);
    }
    if (auto* const refusal = std::get_if<Refusal>(&decision)) {
      answer_.emplace(std::move(*refusal));
    } else {
      answer_.emplace(std::move(std::get<T>(decision)));
    }
    return std::nullopt;
  }

  void refuse(Refusal refusal) override { answer_.emplace(std::move(refusal)); }

  Checked<T> take_answer() { return std::move(known(answer_)); }

 private:
  Decide<T, Request> decide_;
  const Request& request_;
  std::optional<Checked<T>> answer_;
};

}  // namespace picket::ledger
