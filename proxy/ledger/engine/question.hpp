#pragma once

#include "proxy/ledger/engine/transaction.hpp"

namespace picket::ledger {

/// Another node has a lock that the question needs, or this batch has it only shared.
struct Blocked {};

/// How a question's run has ended. After a Wait or Blocked it is run afresh.
using Step = std::variant<Done, Wait, Blocked>;

/// One question to the ledger. Its asker owns it, and touches it only after the engine has handed
/// it back, which is after the commit.
class Question {
 public:
  explicit Question(Duration wait_at_most) : patience(wait_at_most) {}
  Question(const Question&) = delete;
  Question& operator=(const Question&) = delete;
  virtual ~Question() = default;

  /// Names rows that `run` will read, so that a batch can load them in one step.
  virtual void name_rows(Needs& needs) const = 0;

  virtual Step run(Transaction& transaction) = 0;

  /// Replaces the decision.
  virtual void refuse(Refusal refusal) = 0;

  /// Whether the asker has gone, so that waiting is pointless.
  virtual bool is_abandoned() const { return false; }

  const Duration patience;
  void* asker = nullptr;      // for whoever hands the answer back
  std::uint64_t arrival = 0;  // this and the rest are the engine's
  std::optional<Topic> line;
  std::optional<Time> deadline;  // set when it first waits
  std::vector<Lock> lacked;      // since it last ran to an end
  int blocked_runs = 0;
};

/// A Command or a Chore, with its request and then its answer.
template <class Kind>
class Asked : public Question {
 public:
  using Answer = typename Kind::Answer;
  using Request = typename Kind::Request;

  Asked(Kind kind, const Request& request, Duration wait_at_most)
      : Question(wait_at_most), kind_(kind), request_(request) {}

  void name_rows(Needs& needs) const override {
    if constexpr (std::same_as<Kind, Command<Answer, Request>>) {
      kind_.needs(needs, request_);
    }
  }

  Step run(Transaction& transaction) override {
    auto outcome = transaction.run(kind_, request_);
    if (!outcome) {
      return Blocked{};
    }
    Decision<Answer>& decision = *outcome;
    if (auto* const wait = std::get_if<Wait>(&decision)) {
      return std::move(*wait);
    }
    if (auto* const refusal = std::get_if<Refusal>(&decision)) {
      answer_.emplace(std::move(*refusal));
    } else {
      answer_.emplace(std::move(std::get<Answer>(decision)));
    }
    return Done{};
  }

  void refuse(Refusal refusal) override { answer_.emplace(std::move(refusal)); }
  Checked<Answer> take_answer() { return std::move(known(answer_)); }

 private:
  Kind kind_;
  const Request& request_;
  std::optional<Checked<Answer>> answer_;
};

}  // namespace picket::ledger
