#include "policy/message/coding.hpp"

#include <brotli/decode.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "policy/base/units.hpp"

namespace picket {
namespace {

constexpr std::size_t most_decoded = 256 * mib;
constexpr std::size_t most_between_codings = 16 * mib;
constexpr std::size_t most_codings = 4;

/// One call of a library's decoder: it consumes from `input`, and fills part of `output`.
struct Step {
  std::size_t produced = 0;
  bool is_at_end = false;
  bool has_failed = false;
};
using Decoder = std::function<Step(std::string_view& input, std::span<char> output)>;

const std::uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const std::uint8_t*>(text.data());
}

Decoder zlib_decoder(int window_bits) {
  const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* it) {
    inflateEnd(it);
    delete it;
  });
  invariant(inflateInit2(stream.get(), window_bits) == Z_OK, "zlib makes a decoder");
  return [stream](std::string_view& input, std::span<char> output) {
    stream->next_in = bytes_of(input);
    stream->avail_in = static_cast<uInt>(input.size());
    stream->next_out = reinterpret_cast<Bytef*>(output.data());
    stream->avail_out = static_cast<uInt>(output.size());
    const int code = inflate(stream.get(), Z_NO_FLUSH);
    input.remove_prefix(input.size() - stream->avail_in);
    const Step step{output.size() - stream->avail_out, code == Z_STREAM_END,
                    code != Z_OK && code != Z_STREAM_END};
    if (step.is_at_end) {
      inflateReset(stream.get());  // another member may follow
    }
    return step;
  };
}

Decoder brotli_decoder() {
  const std::shared_ptr<BrotliDecoderState> state(
      BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance);
  return [state](std::string_view& input, std::span<char> output) {
    std::size_t left = input.size();
    std::size_t room = output.size();
    const std::uint8_t* from = bytes_of(input);
    auto* to = reinterpret_cast<std::uint8_t*>(output.data());
    const auto code = BrotliDecoderDecompressStream(state.get(), &left, &from, &room, &to, nullptr);
    input.remove_prefix(input.size() - left);
    return Step{output.size() - room, code == BROTLI_DECODER_RESULT_SUCCESS,
                code == BROTLI_DECODER_RESULT_ERROR};
  };
}

Decoder zstd_decoder() {
  const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  return [context](std::string_view& input, std::span<char> output) {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t code = ZSTD_decompressStream(context.get(), &to, &from);
    input.remove_prefix(from.pos);
    return Step{to.pos, code == 0, ZSTD_isError(code) != 0};
  };
}

std::string_view usual_name(std::string_view coding) {
  return iequals(coding, "x-gzip") ? "gzip" : coding;
}

Decoder decoder_for(std::string_view coding, std::string_view body) {
  if (iequals(usual_name(coding), "gzip")) {
    return zlib_decoder(MAX_WBITS + 16);
  }
  if (iequals(coding, "deflate")) {
    // Some servers leave out zlib's two-byte header.
    const std::uint8_t* const start = bytes_of(body);
    const bool has_header = body.size() >= 2 && (start[0] & 0x0fU) == Z_DEFLATED &&
                            (start[0] * 256U + start[1]) % 31 == 0;
    return zlib_decoder(has_header ? MAX_WBITS : -MAX_WBITS);
  }
  if (iequals(coding, "br")) {
    return brotli_decoder();
  }
  return iequals(coding, "zstd") ? zstd_decoder() : nullptr;
}

std::optional<Error> decode(std::string_view coding, std::string_view body, std::size_t most,
                            const Sink& sink) {
  const Decoder decoder = decoder_for(coding, body);
  if (!decoder) {
    return Error{"picket cannot decode " + quote(coding)};
  }
  std::string buffer(64 * kib, '\0');
  for (bool is_done = body.empty(); !is_done;) {
    const std::size_t before = body.size();
    const Step step = decoder(body, buffer);
    if (step.produced > most) {
      return Error{"the decoded body is too large"};
    }
    most -= step.produced;
    if (auto error = sink({buffer.data(), step.produced})) {
      return error;
    }
    is_done = step.is_at_end && body.empty();
    if (step.has_failed || (!is_done && step.produced == 0 && body.size() == before)) {
      return Error{"the body is not valid " + quote(coding)};
    }
  }
  return std::nullopt;
}

bool accepts(const Headers& request, std::string_view coding) {
  bool accepts_any = false;
  for (const std::string_view element : request.list("Accept-Encoding")) {
    const auto [name, parameter] = cut(element, ';');
    const std::string_view weight = trim(cut(parameter, '=').second);
    const bool is_wanted = weight.empty() || weight.find_first_not_of("0.") != std::string::npos;
    if (iequals(usual_name(trim(name)), usual_name(coding))) {
      return is_wanted;
    }
    accepts_any = trim(name) == "*" ? is_wanted : accepts_any;
  }
  return accepts_any;
}

}  // namespace

bool accepts_codings(const Headers& request, const Headers& response) {
  return std::ranges::all_of(response.codings(),
                             [&](std::string_view coding) { return accepts(request, coding); });
}

std::optional<Error> decode_body(const Headers& message, std::string_view body, const Sink& sink) {
  std::vector<std::string_view> codings = message.codings();
  if (codings.size() > most_codings) {
    return Error{"the body has too many codings"};
  }
  std::string between;
  for (; codings.size() > 1; codings.pop_back()) {
    std::string decoded;
    const auto keep = [&](std::string_view piece) {
      decoded += piece;
      return std::nullopt;
    };
    if (auto error = decode(codings.back(), body, most_between_codings, keep)) {
      return error;
    }
    body = between = std::move(decoded);
  }
  return codings.empty() ? sink(body) : decode(codings.front(), body, most_decoded, sink);
}

void forget_codings(Headers& message) {
  for (const std::string_view name : {"Content-Encoding", "Content-Length", "Content-MD5",
                                      "Content-Digest", "Repr-Digest", "Digest"}) {
    message.remove(name);
  }
}

}  // namespace picket
