#include "proxy/worker/trust.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <array>
#include <memory>
#include <set>

#include "policy/base/text.hpp"
#include "policy/base/units.hpp"
#include "proxy/config/environment.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/files.hpp"

namespace picket::worker {
namespace {

using Certificates = std::set<std::string>;  // each in PEM
using OwnedBio = std::unique_ptr<BIO, decltype(&BIO_free)>;

/// Copies nothing but certificates, as a key may be in the same file.
void add_certificates(std::string_view pem, Certificates& certificates) {
  const OwnedBio in(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  while (in && BIO_pending(in.get()) > 0) {
    char* kind = nullptr;
    char* header = nullptr;
    unsigned char* bytes = nullptr;
    long size = 0;
    if (PEM_read_bio(in.get(), &kind, &header, &bytes, &size) != 1) {
      continue;
    }
    const OwnedBio out(BIO_new(BIO_s_mem()), BIO_free);
    if (std::string_view(kind).ends_with("CERTIFICATE") &&
        PEM_write_bio(out.get(), kind, "", bytes, size) > 0) {
      char* text = nullptr;
      size = BIO_get_mem_data(out.get(), &text);
      certificates.emplace(text, static_cast<std::size_t>(size));
    }
    OPENSSL_free(kind);
    OPENSSL_free(header);
    OPENSSL_free(bytes);
  }
  ERR_clear_error();
}

/// Those of a file, or of a folder's files with names like 1a2b3c4d.0, which OpenSSL looks for.
Certificates certificates_at(const std::string& path) {
  Certificates certificates;
  const auto add = [&](const std::string& file) {
    if (const auto text = read_file(file, 16 * mib)) {
      add_certificates(*text, certificates);
    }
  };
  add(path);
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (const std::string name = entry->path().filename();
        name.find('.') == 8 && parse_decimal(name.substr(9))) {
      add(entry->path());
    }
  }
  return certificates;
}

/// Reads each place once.
class Trusted {
 public:
  /// By the first of the variables that is set, or else by OpenSSL's rules.
  Certificates by(std::initializer_list<std::string> variables) {
    for (const std::string& name : variables) {
      if (!config::own_variable(name).empty()) {
        return by_only(name);
      }
    }
    Certificates all = at(X509_get_default_cert_file());
    const std::string folders = config::own_variable("SSL_CERT_DIR");
    for (const std::string_view folder :
         split(folders.empty() ? X509_get_default_cert_dir() : std::string_view(folders), ':')) {
      all.merge(at(std::string(folder)));
    }
    all.merge(by_only("SSL_CERT_FILE"));
    return all;
  }

  Certificates by_only(const std::string& variable) {
    const std::string path = config::own_variable(variable);
    const bool is_new = !places_.contains(path);
    Certificates found = at(path);
    if (found.empty() && is_new && !path.empty()) {
      telemetry::log_message(fmt::format("{} names {}, from which no PEM certificate can be read",
                                         variable, quote(path)));
    }
    return found;
  }

 private:
  Certificates at(const std::string& path) {
    if (!places_.contains(path)) {
      places_[path] = certificates_at(path);
    }
    return places_[path];
  }

  std::map<std::string, Certificates> places_;
};

}  // namespace

Result<Variables> extend_trust(std::string_view authority, PrivateFolder& folder) {
  Trusted trusted;
  const auto bundles = std::to_array<std::pair<std::string, Certificates>>({
      {"NODE_EXTRA_CA_CERTS", trusted.by_only("NODE_EXTRA_CA_CERTS")},  // Node adds its own
      {"SSL_CERT_FILE", trusted.by({"SSL_CERT_FILE"})},
      {"CURL_CA_BUNDLE", trusted.by({"CURL_CA_BUNDLE"})},
      {"GIT_SSL_CAINFO", trusted.by({"GIT_SSL_CAINFO"})},
      {"REQUESTS_CA_BUNDLE", trusted.by({"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"})},
      {"AWS_CA_BUNDLE", trusted.by({"AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE"})},
  });
  Variables variables;
  std::map<Certificates, std::string> files;
  for (const auto& [name, certificates] : bundles) {
    if (!files.contains(certificates)) {
      std::string text(authority);
      std::ranges::for_each(certificates, [&](const std::string& each) { text += each; });
      const auto file = folder.write(fmt::format("ca-{}.pem", files.size() + 1), text);
      if (!file) {
        return file.error();
      }
      files[certificates] = *file;
    }
    variables[name] = files[certificates];
  }
  return variables;
}

}  // namespace picket::worker
