#include "proxy/net/authority.hpp"

#include <fmt/core.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <set>
#include <span>

namespace picket::net {
namespace {

using OwnedKey = std::shared_ptr<EVP_PKEY>;
using OwnedCertificate = std::shared_ptr<X509>;

struct X509Extension {
  int id;
  const char* value;
};

// Strict verification, as in Python 3.13, wants each of these.
constexpr auto authority_extensions = std::to_array<X509Extension>({
    {NID_basic_constraints, "critical,CA:true,pathlen:0"},
    {NID_key_usage, "critical,keyCertSign,cRLSign"},
    {NID_subject_key_identifier, "hash"},
});
constexpr auto server_extensions = std::to_array<X509Extension>({
    {NID_basic_constraints, "critical,CA:false"},
    {NID_key_usage, "critical,digitalSignature"},
    {NID_ext_key_usage, "serverAuth"},
    {NID_subject_key_identifier, "hash"},
    {NID_authority_key_identifier, "keyid:always"},
});

void expect_done(bool is_done) { invariant(is_done, "OpenSSL makes a certificate"); }

OwnedKey new_key() {
  static const int secure_heap = CRYPTO_secure_malloc_init(std::size_t{1} << 20U, 16);
  std::ignore = secure_heap;
  OwnedKey key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  expect_done(key != nullptr);
  return key;
}

/// With no `issuer`, it is its own. It has yet to be signed.
OwnedCertificate new_certificate(EVP_PKEY* key, X509* issuer,
                                 std::span<const X509Extension> extensions) {
  constexpr long day = 24L * 60 * 60;
  OwnedCertificate certificate(X509_new(), X509_free);
  X509* const it = certificate.get();
  std::uint64_t serial = 0;
  expect_done(it != nullptr &&
              RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1);
  // A client finds a CA by its name, and may trust an outer run's too.
  const std::string name = fmt::format("picket run {:016x}", serial);
  expect_done(X509_set_version(it, X509_VERSION_3) == 1 &&
              ASN1_INTEGER_set_uint64(X509_get_serialNumber(it), serial | 1U) == 1 &&
              X509_gmtime_adj(X509_getm_notBefore(it), -day) != nullptr &&
              X509_gmtime_adj(X509_getm_notAfter(it), 390 * day) != nullptr &&
              X509_NAME_add_entry_by_NID(X509_get_subject_name(it), NID_commonName, MBSTRING_ASC,
                                         reinterpret_cast<const unsigned char*>(name.c_str()), -1,
                                         -1, 0) == 1 &&
              X509_set_issuer_name(it, X509_get_subject_name(issuer != nullptr ? issuer : it)) ==
                  1 &&
              X509_set_pubkey(it, key) == 1);
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer != nullptr ? issuer : it, it, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    X509_EXTENSION* const extension = X509V3_EXT_conf_nid(nullptr, &context, id, value);
    expect_done(extension != nullptr && X509_add_ext(it, extension, -1) == 1);
    X509_EXTENSION_free(extension);
  }
  return certificate;
}

/// Not as an extension's text, in which a comma would start another name.
void name_server(X509* certificate, const std::string& host) {
  std::set<std::string> hosts{host};
  if (Address{host}.is_loopback()) {
    hosts.insert({"localhost", "127.0.0.1", "::1"});
  }
  GENERAL_NAMES* const names = GENERAL_NAMES_new();
  for (const std::string& each : hosts) {
    const int kind = Address{each}.is_numeric() ? GEN_IPADD : GEN_DNS;
    GENERAL_NAME* const name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, kind, each.c_str(), 0);
    expect_done(name != nullptr && names != nullptr && sk_GENERAL_NAME_push(names, name) > 0);
  }
  expect_done(X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, 0, 0) == 1);
  GENERAL_NAMES_free(names);
}

/// A client that has nothing but HTTP/2 is told so in the handshake.
int choose_http_1(SSL* /*session*/, const unsigned char** chosen, unsigned char* size,
                  const unsigned char* offered, unsigned offered_size, void* /*data*/) {
  static constexpr std::string_view ours = "\x08http/1.1\x08http/1.0";
  const int found = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size,
                                          reinterpret_cast<const unsigned char*>(ours.data()),
                                          unsigned{ours.size()}, offered, offered_size);
  return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

Authority::Authority()
    : key_(new_key()), certificate_(new_certificate(key_.get(), nullptr, authority_extensions)) {
  expect_done(X509_sign(certificate_.get(), key_.get(), EVP_sha256()) > 0);
}

std::string Authority::pem() const {
  const std::unique_ptr<BIO, decltype(&BIO_free)> out(BIO_new(BIO_s_mem()), BIO_free);
  expect_done(PEM_write_bio_X509(out.get(), certificate_.get()) == 1);
  char* text = nullptr;
  const long size = BIO_get_mem_data(out.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

TlsContext Authority::server_for(const std::string& host) {
  constexpr std::size_t most_kept = 256;
  if (const auto found = servers_.find(host); found != servers_.end()) {
    return found->second;
  }
  if (servers_.size() == most_kept) {
    servers_.clear();
  }
  const OwnedKey key = new_key();
  const OwnedCertificate certificate =
      new_certificate(key.get(), certificate_.get(), server_extensions);
  name_server(certificate.get(), host);
  const TlsContext context(SSL_CTX_new(TLS_server_method()));
  expect_done(X509_sign(certificate.get(), key_.get(), EVP_sha256()) > 0 &&
              SSL_CTX_use_certificate(context.get(), certificate.get()) == 1 &&
              SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1);
  SSL_CTX_set_alpn_select_cb(context.get(), choose_http_1, nullptr);
  // Resuming would save a client on loopback less than the tickets cost.
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return servers_.emplace(host, context).first->second;
}

}  // namespace picket::net
