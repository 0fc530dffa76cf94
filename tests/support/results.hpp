// Results and decisions as words, so that a table can list them and a failure can print them.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "policy/refusal.hpp"

namespace picket::test {

/// The value of a result that a test's own set-up makes. Throwing fails only that test.
template <class T>
T must(Result<T> result) {
  if (!result) {
    throw std::runtime_error(result.error().message);
  }
  return std::move(*result);
}

template <class T>
T must(Checked<T> checked) {
  if (!checked) {
    throw std::runtime_error(checked.error().detail());
  }
  return std::move(*checked);
}

inline std::string code_of(const Refusal& refusal) { return std::string(info(refusal.code).name); }

/// The refusal's code, or "ok".
inline std::string code_of(const std::optional<Refusal>& refusal) {
  return refusal ? code_of(*refusal) : "ok";
}

template <class T>
std::string code_of(const Checked<T>& checked) {
  return checked ? "ok" : code_of(checked.error());
}

/// The error's message, or "ok".
template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "ok" : result.error().message;
}

}  // namespace picket::test
