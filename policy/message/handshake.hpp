#pragma once

#include <cstdint>
#include <optional>

namespace picket {

/// What a TLS client knows of its connection when that fails after its own half of the handshake.
struct TlsFailure {
  std::optional<std::uint8_t> alert;  // the fatal one that the server sent
  bool is_tls_1_3 = false;
  bool was_asked_for_certificate = false;
  bool has_ticket = false;
  bool has_read_data = false;
};

/// Whether the server refused the handshake, and so has read none of what was sent after it.
///
/// In TLS 1.3 a client sends its request before the server has seen its certificate, or the lack of
/// one. In TLS 1.2 the server speaks last, so a later alert can follow a request that it has read.
bool is_refused_handshake(const TlsFailure& failure);

}  // namespace picket
