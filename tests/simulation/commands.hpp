// What a simulated node hands to its engine.
#pragma once

#include "policy/state/outcome.hpp"
#include "proxy/ledger/engine/question.hpp"
#include "tests/simulation/link.hpp"
#include "tests/simulation/planted.hpp"
#include "tests/support/writes.hpp"

namespace picket::simulation {

inline const Caller anyone;

/// A question that knows what is to be done with its answer.
class Errand : public ledger::Question {
 public:
  using Question::Question;

  virtual void hand_back() = 0;

  bool waits_at_pool = false;
};

/// A command that notes what it waits for, and runs with the planted fault.
template <class Kind>
class Watched final : public Errand {
 public:
  using Answer = typename Kind::Answer;
  using Request = typename Kind::Request;
  using Decided = std::function<void(const Answer&, Time)>;
  using Then = std::function<void(const Checked<Answer>&)>;

  Watched(World& world, Link& link, Kind kind, std::shared_ptr<Request> request, Duration span,
          Decided decided, Then then)
      : Errand(span),
        world_(world),
        link_(link),
        request_(std::move(request)),
        asked_(kind, *request_, span),
        decided_(std::move(decided)),
        then_(std::move(then)) {}

  void name_rows(ledger::Needs& needs) const override {
    weaken_locks(*request_);
    asked_.name_rows(needs);
  }

  ledger::Step run(ledger::Transaction& transaction) override {
    const bool is_blind =
        world_.plant == Plant::no_token_check || (world_.plant == Plant::no_recheck && deadline);
    skipped() = {.token_check = is_blind && std::is_same_v<Answer, Admission>,
                 .drain = world_.plant == Plant::no_drain};
    ledger::Step step = asked_.run(transaction);
    const Time now = transaction.context.now;
    if (const auto* const wait = std::get_if<Wait>(&step)) {
      note(*wait);
    } else if (std::holds_alternative<ledger::Blocked>(step)) {
      world_.reach(Rare::deferred_command);
    } else {
      waits_at_pool = false;
      if (now >= settles_at_) {
        world_.reach(Rare::settle);
      }
      if (const Checked<Answer>& answer = answer_.emplace(asked_.take_answer());
          answer && decided_) {
        decided_(*answer, now);
      }
    }
    return step;
  }

  void refuse(Refusal refusal) override { answer_.emplace(std::move(refusal)); }

  void hand_back() override {
    if (then_) {
      then_(known(answer_));
    }
  }

 private:
  void note(const Wait& wait) {
    const Code code = wait.otherwise.code;
    waits_at_pool = code == Code::not_found;
    settles_at_ = code == Code::fence_draining ? wait.until : never;
    if (code == Code::fence_draining) {
      world_.reach(Rare::drain);
    } else if (code == Code::in_flight) {
      world_.reach(Rare::twin);
    }
  }

  void weaken_locks(const auto& /*request*/) const {}

  void weaken_locks(const Applicant& applicant) const {
    if (world_.plant == Plant::shared_raise) {
      link_.weaken(topic_of(FenceName{std::string(outside_fence)}));
    } else if (world_.plant == Plant::no_key_lock) {
      link_.weaken(topic_of(applicant.intent.key_hash));
    }
  }

  void weaken_locks(const Report& /*report*/) const {
    if (world_.plant == Plant::shared_report) {
      for (const std::string_view task : tasks) {
        link_.weaken(topic_of(FenceName{std::string(task)}));
      }
    }
  }

  World& world_;
  Link& link_;
  std::shared_ptr<Request> request_;
  ledger::Asked<Kind> asked_;
  Decided decided_;
  Then then_;
  std::optional<Checked<Answer>> answer_;
  Time settles_at_ = never;
};

inline std::shared_ptr<const Response> response_to(const std::string& name) {
  return std::make_shared<const Response>(make_response(201, "text/plain", name));
}

inline std::uint64_t number_for(std::string_view text) {
  return static_cast<std::uint64_t>(sha256(text).brief());
}

/// A write's path is its name, which is how an operator finds it at the upstream.
struct Petition : test::Application {
  Petition(const Call& call, const Route& its_route)
      : Application({.key = call.has_key ? call.name : call.fresh_key,
                     .fence = call.fence,
                     .token = call.token,
                     .body = call.name,
                     .needs_claim = call.fence != outside_fence,
                     .is_read = !call.is_write()},
                    its_route),
        path(call.name) {
    applicant.path = path;
    if (call.kind == Call::Kind::consult) {
      intent.recorded_read = number_for(call.name);
    } else if (!call.step.empty() && planted != Plant::no_steps) {
      intent.step = {call.step, number_for(call.step), intent.identity.credential, call.name};
      route.on_reworded = call.step == single_step ? OnReworded::replay : OnReworded::refuse;
    }
  }

  std::string path;
};

}  // namespace picket::simulation
