#pragma once

#include <cstdio>
#include <cstdlib>

namespace picket {

[[noreturn, gnu::cold, gnu::noinline]] inline void abort_for(const char* broken_invariant) {
  std::fprintf(stderr, "picket: broken invariant: %s\n", broken_invariant);
  std::abort();
}

/// Aborts if `holds` is false, in release builds too: a node that has lost track of its own state
/// must stop, and the ledger makes stopping safe.
inline void invariant(bool holds, const char* what) {
  if (!holds) {
    abort_for(what);
  }
}

/// The value of an optional that cannot be empty.
template <class Optional>
auto& known(Optional& optional) {
  invariant(optional.has_value(), "a value that must be there is there");
  return *optional;
}

}  // namespace picket
