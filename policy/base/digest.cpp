#include "policy/base/digest.hpp"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <bit>
#include <boost/endian/conversion.hpp>
#include <utility>

#include "policy/base/invariant.hpp"

namespace picket {
namespace {

/// OpenSSL frees its state at exit. Set up before `main`, it does so after the pools' threads end.
[[maybe_unused]] const int is_set_up =
    OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CRYPTO_STRINGS, nullptr);

/// Making and freeing a context costs as much as hashing a short text.
thread_local std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> spare_context(nullptr,
                                                                              EVP_MD_CTX_free);

}  // namespace

std::string Digest::hex() const {
  std::string text;
  for (const char byte : bytes) {
    text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return text;
}

std::int64_t from_big_endian(std::string_view bytes) {
  std::uint64_t bits = 0;
  for (const char byte : bytes) {
    bits = bits << 8U | static_cast<unsigned char>(byte);
  }
  return static_cast<std::int64_t>(bits);
}

std::int64_t Digest::brief() const {
  const auto start = std::bit_cast<std::array<std::uint64_t, 4>>(bytes).front();
  return static_cast<std::int64_t>(boost::endian::big_to_native(start) >> 1U);
}

bool same_secret(const Digest& a, const Digest& b) {
  return CRYPTO_memcmp(a.bytes.data(), b.bytes.data(), a.bytes.size()) == 0;
}

Hasher::Hasher() : context_(nullptr, EVP_MD_CTX_free) {}

void Hasher::flush(std::string_view more) {
  // Fetched once: EVP_sha256() would look the algorithm up for every digest.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  if (!context_) {
    context_.reset(spare_context ? spare_context.release() : EVP_MD_CTX_new());
    invariant(context_ && EVP_DigestInit_ex2(context_.get(), algorithm, nullptr) == 1,
              "OpenSSL provides SHA-256");
  }
  invariant(
      EVP_DigestUpdate(context_.get(), pending_.data(), std::exchange(pending_size_, 0)) == 1 &&
          (more.empty() || EVP_DigestUpdate(context_.get(), more.data(), more.size()) == 1),
      "hashing works");
}

Hasher& Hasher::append(std::string_view bytes) {
  if (bytes.size() <= pending_.size() - pending_size_) {
    pending_size_ += bytes.copy(pending_.data() + pending_size_, bytes.size());
  } else {
    flush(bytes);
  }
  return *this;
}

Hasher& Hasher::field(std::string_view bytes) {
  std::array<char, 8> length{};
  boost::endian::store_little_u64(reinterpret_cast<unsigned char*>(length.data()), bytes.size());
  return append({length.data(), length.size()}).append(bytes);
}

Digest Hasher::finish() {
  flush();
  Digest digest;
  auto* const out = reinterpret_cast<unsigned char*>(digest.bytes.data());
  invariant(EVP_DigestFinal_ex(context_.get(), out, nullptr) == 1, "hashing works");
  spare_context = std::move(context_);
  return digest;
}

Digest sha256(std::string_view bytes) { return Hasher().append(bytes).finish(); }

}  // namespace picket
