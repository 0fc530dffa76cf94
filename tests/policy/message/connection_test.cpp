#include "policy/message/handshake.hpp"
#include "policy/message/login.hpp"
#include "tests/support/requests.hpp"

namespace picket::test {
namespace {

constexpr TlsFailure missing_certificate{
    .alert = 116, .is_tls_1_3 = true, .was_asked_for_certificate = true};

TEST(Handshakes, AreRefusedOnlyByAlertsThatCannotComeLater) {
  std::string refusing;
  for (unsigned alert = 0; alert < 256; ++alert) {
    TlsFailure failure = missing_certificate;
    failure.alert = static_cast<std::uint8_t>(alert);
    if (is_refused_handshake(failure)) {
      add_word(refusing, std::to_string(alert));
    }
  }
  EXPECT_EQ(refusing, "40 42 43 44 45 46 48 49 51 116");
}

TEST(Handshakes, AreNotRefusedIfTheServerMayHaveAcceptedThem) {
  for (const auto fact : {&TlsFailure::is_tls_1_3, &TlsFailure::was_asked_for_certificate,
                          &TlsFailure::has_ticket, &TlsFailure::has_read_data}) {
    TlsFailure failure = missing_certificate;
    failure.*fact = !(failure.*fact);
    EXPECT_FALSE(is_refused_handshake(failure));
  }
  EXPECT_FALSE(is_refused_handshake({.is_tls_1_3 = true, .was_asked_for_certificate = true}));
}

TEST(ConnectionLogins, AreKnownByTheirSchemeInAnyCaseAndLine) {
  for (const std::string_view lines :
       {"Authorization: NTLM a", "authorization: negotiate\ta", "Authorization: KERBEROS a",
        "Authorization: Nego2 a", "Authorization: Basic a\nAuthorization: ntlm b"}) {
    EXPECT_TRUE(logs_connection_in(headers_of(lines))) << lines;
  }
  for (const std::string_view lines : {"", "Authorization: Bearer NTLM", "Note: NTLM a"}) {
    EXPECT_FALSE(logs_connection_in(headers_of(lines))) << lines;
  }
}

TEST(ConnectionLogins, AreOfferedByA401) {
  const Headers offer = headers_of("WWW-Authenticate: Basic realm=a, Negotiate");
  EXPECT_TRUE(offers_connection_login({.status = 401, .headers = offer}));
  EXPECT_FALSE(offers_connection_login({.status = 200, .headers = offer}));
  EXPECT_FALSE(offers_connection_login({.status = 401}));
}

}  // namespace

}  // namespace picket::test
