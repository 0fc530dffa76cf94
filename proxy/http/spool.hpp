#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"
#include "proxy/http/body.hpp"
#include "proxy/net/budget.hpp"
#include "proxy/net/file.hpp"

namespace picket::http {

/// The room on disk that all of a node's spools share. Safe on any thread.
struct SpoolSpace {
  std::filesystem::path folder;
  std::uint64_t max_disk_bytes = 0;
  std::atomic<std::uint64_t> disk_bytes = 0;

  /// A new file that has no name, so that not even a crash leaves it behind.
  Result<net::File> create_file() const;
};

/// A body that is kept for a while: in memory while it is small, else in a file, which only other
/// threads than the loop's touch. One append and one read may be under way at a time.
/// As a BodySource it gives its bytes once, from the start.
class Spool final : public BodySource {
 public:
  enum class Limit : std::uint8_t { max_spool, none };

  /// Without a `descriptor` set aside for its file, it takes one when it needs it.
  explicit Spool(SpoolSpace& space, Limit limit = Limit::max_spool, net::Share descriptor = {})
      : space_(space), limit_(limit), descriptor_(std::move(descriptor)) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool() override { clear(); }

  /// False, and adds nothing, if the bytes would need the file.
  bool append_in_memory(std::string_view bytes);
  /// Fails, and adds nothing, when the space or the disk is full.
  Async<std::optional<Error>> append(std::string_view bytes);
  /// The same for a thread that may wait for the disk.
  std::optional<Error> append_blocking(std::string_view bytes);
  void clear();

  std::uint64_t size() const { return size_; }

  /// All the bytes, unless they are in a file.
  std::optional<std::string_view> in_memory() const {
    return file_ ? std::nullopt : std::optional<std::string_view>(memory_);
  }
  /// All the bytes. If they are in a file, they are read into `scratch`.
  Async<Result<std::string_view>> view(std::string& scratch) const;
  /// Makes `into` the `size` bytes from `offset` on.
  Async<std::optional<Error>> read(std::uint64_t offset, std::uint64_t size,
                                   std::string& into) const;

  Piece poll() override;
  Async<Piece> fetch() override;

 private:
  Result<net::File> write(std::string_view bytes);
  std::optional<Error> note_written(Result<net::File> written, std::uint64_t bytes);

  SpoolSpace& space_;
  Limit limit_;
  std::string memory_;  // the body; or, once there is a file, the piece last fetched
  net::Share room_;     // for `memory_`
  net::Share descriptor_;
  net::File file_;
  std::uint64_t size_ = 0;
  std::uint64_t fetched_ = 0;
};

}  // namespace picket::http
