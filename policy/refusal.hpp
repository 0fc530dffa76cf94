#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "policy/base/result.hpp"
#include "policy/json/json.hpp"
#include "policy/names.hpp"

namespace picket {

/// Every answer that picket gives in place of the upstream's.
enum class Code : std::uint8_t {
  bad_request,
  bad_token,
  bad_key,
  key_required,
  fence_required,
  unauthorized,
  forbidden,
  not_found,
  in_flight,
  task_held,
  task_finished,
  conflict,
  response_gone,
  stale_token,
  lease_ended,
  no_claim,
  fence_mismatch,
  body_too_large,
  headers_too_large,
  key_reused,
  key_other_credential,
  maybe_done,
  step_limit,
  token_required,
  upstream_unreachable,
  upstream_timeout,  // upstream_unreachable to the client, with status 504
  fence_draining,
  ledger_unavailable,
  overloaded,
  outcome_unknown,
};

/// A row of the one table from which a code's status, headers, log field and label all come.
struct CodeInfo {
  Code code;
  std::string_view name;
  unsigned status;
  bool should_retry;
  std::string_view proxy_status;  // an RFC 9209 error type
  std::string_view title;
  std::string_view advice;
};

const CodeInfo& info(Code code);

struct Refusal {
  Refusal(Code refusal_code, std::string refusal_cause)
      : code(refusal_code),
        cause(std::move(refusal_cause)),
        should_retry(info(code).should_retry),
        advice(info(code).advice) {}

  Code code;
  std::string cause;  // a clause, without a full stop; never holds a current token
  bool should_retry;
  std::string_view advice;  // a literal: what to do next
  OperationId operation = OperationId::none;
  std::shared_ptr<const Json> members;  // more for the problem document; may be null

  Refusal about(OperationId id) && {
    operation = id;
    return std::move(*this);
  }

  Refusal retry_if(bool can_help) && {
    should_retry = can_help;
    return std::move(*this);
  }

  Refusal with(std::string_view name, Json value) &&;

  /// The cause, and what to do next.
  std::string detail() const;
};

inline Refusal refuse_while_stopping() { return {Code::overloaded, "picket is stopping"}; }
inline Refusal refuse_for_full_disk() {
  return {Code::ledger_unavailable, "the ledger's disk is full"};
}

/// A value, or the refusal that the client gets instead.
template <class T>
using Checked = Result<T, Refusal>;

}  // namespace picket
