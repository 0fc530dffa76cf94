#include "proxy/net/tls.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <system_error>

#include "policy/base/text.hpp"

namespace picket::net {
namespace {

std::string take_openssl_error() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) {
    return std::generic_category().message(ERR_GET_REASON(code));
  }
  const char* const reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "the connection was lost";
}

/// The fatal alert from the peer, if that is the error at hand.
std::optional<std::uint8_t> peek_alert() {
  const unsigned long code = ERR_peek_error();
  const int alert = ERR_GET_REASON(code) - SSL_AD_REASON_OFFSET;
  if (ERR_GET_LIB(code) != ERR_LIB_SSL || alert < 0 || alert > UINT8_MAX) {
    return std::nullopt;
  }
  return static_cast<std::uint8_t>(alert);
}

Error cannot_use(std::string_view what, const std::string& file) {
  return {fmt::format("cannot use {} as {}: {}", quote(file), what, take_openssl_error())};
}

std::optional<Error> trust(SSL_CTX* context, const std::string& ca_file) {
  if (SSL_CTX_load_verify_file(context, ca_file.c_str()) != 1) {
    return cannot_use("PEM certificates of CAs", ca_file);
  }
  return std::nullopt;
}

int no_passphrase(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*data*/) { return -1; }

}  // namespace

TlsContext::TlsContext(ssl_ctx_st* context) : context_(context, SSL_CTX_free) {
  invariant(context != nullptr, "OpenSSL makes a context");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_default_passwd_cb(context, no_passphrase);
}

std::optional<Error> TlsContext::identify(const std::string& cert_file,
                                          const std::string& key_file) {
  SSL_CTX* const context = context_.get();
  if (SSL_CTX_use_certificate_chain_file(context, cert_file.c_str()) != 1) {
    return cannot_use("a PEM certificate", cert_file);
  }
  if (SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return cannot_use("the certificate's unencrypted PEM key", key_file);
  }
  return std::nullopt;
}

Result<TlsContext> TlsContext::for_server(const std::string& cert_file,
                                          const std::string& key_file) {
  TlsContext context(SSL_CTX_new(TLS_server_method()));
  if (auto error = context.identify(cert_file, key_file)) {
    return *error;
  }
  return context;
}

Result<TlsContext> TlsContext::for_client(const std::string& ca_file) {
  TlsContext context(SSL_CTX_new(TLS_client_method()));
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_default_verify_paths(context.get());
  if (auto error = ca_file.empty() ? std::nullopt : trust(context.get(), ca_file)) {
    return *error;
  }
  return context;
}

std::optional<Error> TlsContext::check_ca_file(const std::string& ca_file) {
  return trust(TlsContext(SSL_CTX_new(TLS_client_method())).get(), ca_file);
}

TlsSession::TlsSession(const TlsContext& context, int socket, const Address* server)
    : ssl_(SSL_new(context.get()), SSL_free) {
  SSL* const ssl = ssl_.get();
  invariant(ssl != nullptr && SSL_set_fd(ssl, socket) == 1, "OpenSSL makes a session");
  if (server == nullptr) {
    SSL_set_accept_state(ssl);
    return;
  }
  SSL_set_connect_state(ssl);
  const char* const host = server->host.c_str();
  SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool is_set =
      server->is_numeric()
          ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) == 1
          : SSL_set1_host(ssl, host) == 1 && SSL_set_tlsext_host_name(ssl, host) == 1;
  if (!is_set) {
    error_ = "the host's name cannot be verified: " + take_openssl_error();
  }
}

void TlsSession::put_back(std::string_view bytes) {
  BIO* const socket = SSL_get_rbio(ssl_.get());
  BIO* const buffer = BIO_new(BIO_f_buffer());
  invariant(
      buffer != nullptr && BIO_up_ref(socket) == 1 &&
          BIO_set_buffer_read_data(buffer, const_cast<char*>(bytes.data()), std::ssize(bytes)) == 1,
      "OpenSSL makes a buffer");
  SSL_set0_rbio(ssl_.get(), BIO_push(buffer, socket));
}

TlsSession::Step TlsSession::handshake() {
  return error_.empty() ? conclude(SSL_do_handshake(ssl_.get()), 0) : Step{Status::failed};
}

TlsSession::Step TlsSession::read(std::span<char> buffer) {
  std::size_t bytes = 0;
  const int result = SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &bytes);
  has_read_data_ = has_read_data_ || bytes > 0;
  return conclude(result, bytes);
}

TlsSession::Step TlsSession::write(std::string_view bytes) {
  std::size_t written = 0;
  const int result = SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &written);
  return conclude(result, written);
}

void TlsSession::send_close_notify() {
  if (error_.empty() && SSL_is_init_finished(ssl_.get()) == 1) {
    SSL_shutdown(ssl_.get());
    ERR_clear_error();
  }
}

TlsFailure TlsSession::failure() const {
  SSL* const ssl = ssl_.get();
  const SSL_SESSION* const session = SSL_get0_session(ssl);
  // A server names its signature algorithms only in a request for a certificate.
  const int algorithms = SSL_get_sigalgs(ssl, -1, nullptr, nullptr, nullptr, nullptr, nullptr);
  return {.alert = alert_,
          .is_tls_1_3 = SSL_version(ssl) == TLS1_3_VERSION,
          .was_asked_for_certificate = algorithms > 0,
          .has_ticket = session != nullptr && SSL_SESSION_has_ticket(session) == 1,
          .has_read_data = has_read_data_};
}

TlsSession::Step TlsSession::conclude(int result, std::size_t bytes) {
  switch (SSL_get_error(ssl_.get(), result)) {
    case SSL_ERROR_NONE:
      return {Status::ok, bytes};
    case SSL_ERROR_WANT_READ:
      return {Status::wants_read};
    case SSL_ERROR_WANT_WRITE:
      return {Status::wants_write};
    case SSL_ERROR_ZERO_RETURN:
      return {Status::closed};
    default:
      // That includes an end without close_notify, after which a body may be cut short.
      alert_ = alert_ ? alert_ : peek_alert();
      error_ = take_openssl_error();
      if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
        error_ = X509_verify_cert_error_string(verdict);
      }
      return {Status::failed};
  }
}

}  // namespace picket::net
