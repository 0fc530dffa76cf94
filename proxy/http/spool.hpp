#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"
#include "proxy/http/body.hpp"
#include "proxy/net/file.hpp"

namespace picket::http {

/// The room that all of a node's spools share. Safe on any thread.
struct SpoolSpace {
  std::filesystem::path folder;
  std::uint64_t max_disk_bytes = 0;
  std::atomic<std::uint64_t> disk_bytes = 0;
  std::atomic<std::uint64_t> memory_bytes = 0;

  /// A new file that has no name, so that not even a crash leaves it behind.
  Result<net::File> create_file() const;
};

/// A body that is kept for a while: in memory while it is small, else in a file.
/// As a BodySource it gives its bytes once, from the start.
class Spool final : public BodySource {
 public:
  enum class Limit : std::uint8_t { max_spool, none };

  explicit Spool(SpoolSpace& space, Limit limit = Limit::max_spool)
      : space_(space), limit_(limit) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool() override { clear(); }

  /// Fails, and adds nothing, when the space or the disk is full.
  std::optional<Error> append(std::string_view bytes);
  void clear();

  std::uint64_t size() const { return size_; }

  /// All the bytes. If they are in a file, they are read into `scratch`.
  Result<std::string_view> view(std::string& scratch) const;

  /// Fills `into` with the bytes from `offset` on.
  bool read(std::uint64_t offset, std::string& into) const;

  Piece poll() override;

 private:
  std::optional<Error> write_to_file(const net::File& file, std::string_view bytes);

  SpoolSpace& space_;
  Limit limit_;
  std::string memory_;  // the body; or, once there is a file, the piece last polled
  net::File file_;
  std::uint64_t size_ = 0;
  std::uint64_t polled_ = 0;
  std::uint64_t memory_charge_ = 0;
  std::uint64_t disk_charge_ = 0;
};

}  // namespace picket::http
