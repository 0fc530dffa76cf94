#pragma once

#include <concepts>
#include <string>
#include <utility>
#include <variant>

#include "policy/base/invariant.hpp"

namespace picket {

/// A failure that needs no more than its explanation.
struct Error {
  std::string message;
};

/// A value, or the reason why there is none. Stands in for C++23's std::expected.
template <class T, class E = Error>
class [[nodiscard]] Result {
 public:
  template <std::convertible_to<T> Value = T>
  Result(Value&& value)  // NOLINT(bugprone-forwarding-reference-overload): it is constrained
      : state_(std::in_place_index<0>, std::forward<Value>(value)) {}
  Result(E error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }

  T& operator*() { return checked(std::get_if<0>(&state_)); }
  const T& operator*() const { return checked(std::get_if<0>(&state_)); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

  E& error() { return checked(std::get_if<1>(&state_)); }
  const E& error() const { return checked(std::get_if<1>(&state_)); }

 private:
  template <class Held>
  static Held& checked(Held* held) {
    invariant(held != nullptr, "a result is read as what it holds");
    return *held;
  }

  std::variant<T, E> state_;
};

}  // namespace picket
