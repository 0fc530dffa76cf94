#include "proxy/gateway/recording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/state/outcome.hpp"
#include "proxy/net/budgets.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::gateway {

void Recording::begin(std::optional<std::uint64_t> length, std::uint64_t judged) {
  length_ = length;
  judged_ = judged;
}

std::uint64_t Recording::most_kept() const {
  const bool fits = length_.value_or(0) <= route_.max_recorded;
  return std::max(judged_, is_wanted_ && !is_observed_ && fits ? route_.max_recorded : 0);
}

void Recording::count(std::string_view bytes) {
  size_ += bytes.size();
  if (is_wanted_ && size_ > route_.max_recorded) {
    is_wanted_ = false;
    if (judged_ == 0) {
      clear();
    }
  }
}

bool Recording::append_at_once(std::string_view bytes) {
  const std::string_view kept = bytes.substr(0, most_kept() - std::min(most_kept(), size_));
  if (in_memory_) {
    text_ += kept;
  } else if (!spool_.append_in_memory(kept)) {
    return false;
  }
  count(bytes);
  return true;
}

Async<> Recording::append(std::string_view bytes) {
  auto error = co_await spool_.append(bytes.substr(0, most_kept() - size_));
  if (!error) {
    count(bytes);
    co_return;
  }
  const auto second = co_await move_to_memory();
  if (second) {
    give_up({error->message + ", and " + second->message});
  }
  append_at_once(bytes);
}

/// It takes all that it may need at once: answers that each had a part could all wait for more.
Async<std::optional<Error>> Recording::move_to_memory() {
  const std::uint64_t most = std::min(most_kept(), length_.value_or(UINT64_MAX));
  const net::IsWanted is_in_time = [until = net::Clock::now() + route_.timeout] {
    return net::Clock::now() < until;
  };
  in_memory_ = co_await net::memory.arriving.take(most, is_in_time);
  if (!in_memory_) {
    co_return Error{std::string(net::no_memory)};
  }
  text_.reserve(in_memory_.amount());
  auto error = co_await spool_.read(0, spool_.size(), text_);
  spool_.clear();
  co_return error;
}

void Recording::give_up(const Error& error) {
  telemetry::log_message(fmt::format(
      "the answer to {} cannot be kept: {}",
      operation_ == OperationId::none ? "a read" : to_string(operation_), error.message));
  is_lost_ = true;
  is_wanted_ = false;
  judged_ = 0;
  clear();
}

Async<Result<std::string_view>> Recording::view(std::string& scratch) {
  if (is_lost_) {
    co_return Error{"picket had no room for the answer"};
  }
  if (in_memory_) {
    co_return text_;
  }
  co_return co_await spool_.view(scratch);
}

Async<std::shared_ptr<const Response>> Recording::load(ResponseHead& head,
                                                       const net::IsWanted& is_wanted) {
  if (!is_wanted_) {
    co_return nullptr;
  }
  if (is_observed_) {
    head = {.status = head.status};  // enough to say that a retry would be replayed
    clear();
  }
  if (const auto bytes = spool_.in_memory(); bytes && !in_memory_) {
    text_ = *bytes;
  } else if (in_memory_) {
    text_.shrink_to_fit();  // the ledger may keep it
  } else {
    in_memory_ = co_await net::memory.work.take(spool_.size(), is_wanted);
    std::optional<Error> error = Error{std::string(net::no_memory)};
    if (in_memory_) {
      error = co_await spool_.read(0, spool_.size(), text_);
    }
    if (error) {
      give_up(*error);
      co_return nullptr;
    }
    spool_.clear();
  }
  co_return std::make_shared<const Response>(
      Response{recorded_head(std::move(head)), std::move(text_)});
}

void Recording::clear() {
  spool_.clear();
  std::string().swap(text_);
  in_memory_ = {};
}

}  // namespace picket::gateway
