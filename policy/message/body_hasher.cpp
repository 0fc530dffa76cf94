#include "policy/message/body_hasher.hpp"

#include <string>

#include "policy/message/multipart.hpp"

namespace picket {
namespace {

class ByteHasher final : public BodyHasher {
 public:
  ByteHasher() { hasher_.field("bytes"); }
  void append(std::string_view piece) override { hasher_.append(piece); }
  Digest finish() override { return hasher_.finish(); }

 private:
  Hasher hasher_;
};

/// Digests the list of the stretches between delimiters.
class MultipartHasher final : public BodyHasher {
 public:
  explicit MultipartHasher(std::string_view boundary)
      : delimiter_(std::string("\r\n--").append(boundary)) {
    whole_.field("multipart");
  }

  void append(std::string_view piece) override {
    pending_ += piece;
    std::string_view rest = pending_;
    for (std::size_t at = rest.find(delimiter_); at != std::string_view::npos;
         at = rest.find(delimiter_)) {
      end_stretch(rest.substr(0, at));
      rest.remove_prefix(at + delimiter_.size());
    }
    const std::size_t undecided = std::min(rest.size(), delimiter_.size() - 1);
    stretch_.append(rest.substr(0, rest.size() - undecided));
    pending_.erase(0, pending_.size() - undecided);
  }

  Digest finish() override {
    end_stretch(pending_);
    return whole_.finish();
  }

 private:
  void end_stretch(std::string_view last) { whole_.append(stretch_.append(last).finish().view()); }

  std::string delimiter_;
  std::string pending_ = "\r\n";  // so that a delimiter at the very start is found like the others
  Hasher stretch_;
  Hasher whole_;
};

}  // namespace

std::unique_ptr<BodyHasher> make_body_hasher(const Headers& headers) {
  constexpr std::size_t longest_boundary = 256;
  if (headers.media_type().starts_with("multipart/")) {
    const std::string_view boundary = boundary_of(headers);
    if (!boundary.empty() && boundary.size() <= longest_boundary) {
      return std::make_unique<MultipartHasher>(boundary);
    }
  }
  return std::make_unique<ByteHasher>();
}

}  // namespace picket
