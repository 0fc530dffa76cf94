#pragma once

#include <functional>
#include <optional>
#include <string>

#include "policy/forwarder/ways.hpp"

namespace picket {

/// A proxy that `picket run` was itself given.
struct OuterProxy {
  Callee server;
  std::string authorization;  // for Proxy-Authorization; may be empty, and is never logged

  /// Turns a request for `callee` itself into one for this proxy.
  void adapt(RequestHead& head, const Callee& callee) const;
  RequestHead connect_head(const Callee& callee) const;
};

/// A variable's value, which is empty if it is not set.
using Environment = std::function<std::string(const std::string& name)>;

/// The proxy for a call that is not fenced, by http_proxy, https_proxy, all_proxy and no_proxy as
/// curl reads them. One that cannot be used is an error, so that the call does not go round it.
Result<std::optional<OuterProxy>> outer_proxy_for(const Callee& callee,
                                                  const Environment& environment);

}  // namespace picket
