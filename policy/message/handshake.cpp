#include "policy/message/handshake.hpp"

#include <algorithm>
#include <array>

namespace picket {
namespace {

/// Of RFC 8446, section 6.2, those by which servers refuse a client without a certificate. Others,
/// such as internal_error and bad_record_mac, can come at any time.
constexpr auto certificate_alerts = std::to_array<std::uint8_t>({
    40,   // handshake_failure
    42,   // bad_certificate
    43,   // unsupported_certificate
    44,   // certificate_revoked
    45,   // certificate_expired
    46,   // certificate_unknown
    48,   // unknown_ca
    49,   // access_denied
    116,  // certificate_required
});

/// The client's Finished was wrong.
constexpr std::uint8_t decrypt_error = 51;

}  // namespace

bool is_refused_handshake(const TlsFailure& failure) {
  // A ticket or an answer shows that the server had accepted the handshake.
  if (!failure.alert || !failure.is_tls_1_3 || failure.has_ticket || failure.has_read_data) {
    return false;
  }
  return *failure.alert == decrypt_error ||
         (failure.was_asked_for_certificate &&
          std::ranges::count(certificate_alerts, *failure.alert) > 0);
}

}  // namespace picket
