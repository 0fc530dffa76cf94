#include "policy/base/base64.hpp"

#include <openssl/evp.h>

namespace picket {
namespace {

std::optional<std::string> convert(int (*function)(unsigned char*, const unsigned char*, int),
                                   std::string_view input) {
  std::string output(input.size() * 2 + 8, '\0');
  const int size = function(reinterpret_cast<unsigned char*>(output.data()),
                            reinterpret_cast<const unsigned char*>(input.data()),
                            static_cast<int>(input.size()));
  if (size < 0) {
    return std::nullopt;
  }
  output.resize(static_cast<std::size_t>(size));
  return output;
}

}  // namespace

std::string base64_encode(std::string_view bytes) {
  return convert(EVP_EncodeBlock, bytes).value_or("");
}

std::optional<std::string> base64_decode(std::string_view text) {
  const std::size_t data = std::min(text.find('='), text.size());
  const std::size_t padding = text.size() - data;
  auto bytes = convert(EVP_DecodeBlock, text);
  if (!bytes || padding > 2 || text.find_first_not_of('=', data) != std::string_view::npos ||
      bytes->size() != text.size() / 4 * 3 || text.size() % 4 != 0) {
    return std::nullopt;
  }
  bytes->resize(bytes->size() - padding);  // OpenSSL decodes the padding to zeros
  return bytes;
}

}  // namespace picket
