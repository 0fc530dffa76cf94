#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"
#include "policy/message/host_port.hpp"

namespace picket {

/// The `url` of an [[origin]]: a scheme, a host and a port. One label of the host may be a capture,
/// as in https://{bucket}.s3.amazonaws.com.
class OriginUrl {
 public:
  static Result<OriginUrl> parse(std::string_view text);

  /// Whether `server` is one of its hosts, at its port.
  bool has(const HostPort& server) const;
  /// The same, or at the other scheme's default port if it has its own scheme's.
  bool has_under_any_scheme(const HostPort& server) const;
  /// As `url` spells it, with the capture.
  const std::string& text() const { return text_; }
  bool is_tls() const { return is_tls_; }
  std::uint16_t port() const { return port_; }
  /// The capture's name; empty without one.
  const std::string& capture() const { return capture_; }
  /// Whether both have the same hosts and port.
  bool has_same_servers(const OriginUrl& other) const;

  // Given an authority that it has, these spell that in one way: in lower case, with no final dot
  // and no default port. Given none, they spell the capture as it was written.
  std::string label(std::string_view authority = {}) const;
  std::string host(std::string_view authority = {}) const;  // without brackets
  std::string authority(std::string_view authority = {}) const;
  std::string url(std::string_view authority) const;

 private:
  std::string text_;
  bool is_tls_ = false;
  std::string before_;  // the whole host, if there is no capture
  std::string capture_;
  std::string after_;
  std::uint16_t port_ = 0;
};

}  // namespace picket
