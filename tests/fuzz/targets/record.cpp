// What picket reads back from the ledger: its records, and bodies in a content coding.
#include <zlib.h>
#include <zstd.h>

#include "policy/message/coding.hpp"
#include "policy/state/claims.hpp"
#include "policy/state/event.hpp"
#include "policy/state/finding.hpp"
#include "proxy/ledger/store/codec.hpp"
#include "proxy/ledger/store/sql.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/fuzz/targets/tools.hpp"

namespace picket::fuzz {
namespace {

template <class Record>
std::optional<std::string> rewritten(std::string_view bytes) {
  try {
    return ledger::encode(ledger::decode<Record>(bytes));
  } catch (const ledger::StoreError&) {
    return std::nullopt;
  }
}

template <class Record>
void check_codec(std::string_view bytes) {
  if (const auto stored = rewritten<Record>(bytes)) {
    require(rewritten<Record>(*stored) == stored, "a record reads back");
    require(!rewritten<Record>(stored->substr(0, stored->size() - 1)) &&
                !rewritten<Record>(*stored + '\0'),
            "a record that is cut short or runs on is damaged");
  }
}

std::optional<std::string> decoded(std::string_view codings, std::string_view body) {
  constexpr std::size_t most = std::size_t{256} * 1024;
  std::string plain;
  const auto error =
      decode_body(one_header("Content-Encoding", codings), body, [&](std::string_view piece) {
        plain += piece;
        return plain.size() <= most ? std::nullopt : std::optional(Error{});
      });
  return error ? std::nullopt : std::optional(plain);
}

std::string in_deflate(std::string_view plain) {
  uLongf size = compressBound(plain.size());
  std::string coded(size, '\0');
  compress(reinterpret_cast<Bytef*>(coded.data()), &size,
           reinterpret_cast<const Bytef*>(plain.data()), plain.size());
  return coded.substr(0, size);
}

std::string in_zstd(std::string_view plain) {
  std::string coded(ZSTD_compressBound(plain.size()), '\0');
  return coded.substr(0, ZSTD_compress(coded.data(), coded.size(), plain.data(), plain.size(), 1));
}

void check_coding(const std::string& coding, std::string_view body) {
  require(decoded(coding + ", zstd", in_zstd(body)) == decoded(coding, body),
          "codings come off last to first");
}

void check_compressing(std::string_view plain) {
  for (const auto& [coding, coded] :
       {std::pair("deflate", in_deflate(plain)), std::pair("zstd", in_zstd(plain))}) {
    require(decoded(coding, coded) == plain, "any body survives its coding");
    require(decoded(coding, coded + coded) == std::string(plain).append(plain),
            "each member of a coded body is read");
    require(!decoded(coding, coded.substr(0, coded.size() - 1)), "a body that is cut is refused");
  }
}

}  // namespace

/// A letter for the kind, and then its bytes.
void check_record(std::string_view input) {
  const std::string_view bytes = input.substr(input.empty() ? 0 : 1);
  switch (input.empty() ? ' ' : input.front()) {
    case 'O':
      return check_codec<Operation>(bytes);
    case 'F':
      return check_codec<Fence>(bytes);
    case 'R':
      return check_codec<Receipt>(bytes);
    case 'N':
      return check_codec<Finding>(bytes);
    case 'E':
      return check_codec<Event>(bytes);
    case 'H':
      return check_codec<ResponseHead>(bytes);
    case 'g':
      return check_coding("gzip", bytes);
    case 'd':
      return check_coding("deflate", bytes);
    case 'b':
      return check_coding("br", bytes);
    case 'z':
      return check_coding("zstd", bytes);
    case 'p':
      return check_compressing(bytes);
    default:
      return;
  }
}

}  // namespace picket::fuzz
