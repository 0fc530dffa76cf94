#include "proxy/http/spool.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdlib>

#include "policy/base/units.hpp"
#include "proxy/net/offload.hpp"

namespace picket::http {
namespace {

constexpr std::uint64_t max_memory_each = 64 * kib;
constexpr std::uint64_t max_memory_in_all = 32 * mib;
constexpr std::uint64_t largest_closed_at_once = 16 * mib;
constexpr std::uint64_t piece_bytes = 64 * kib;

}  // namespace

Result<net::File> SpoolSpace::create_file() const {
  net::File file(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (!file && (errno == EOPNOTSUPP || errno == EISDIR)) {
    std::string name = folder / "picket-spool-XXXXXX";
    file = net::File(::mkostemp(name.data(), O_CLOEXEC));
    if (file) {
      ::unlink(name.c_str());
    }
  }
  if (!file) {
    return Error{"cannot create a spool file: " + net::last_error()};
  }
  return file;
}

std::optional<Error> Spool::append(std::string_view bytes) {
  if (!file_ && size_ + bytes.size() <= max_memory_each &&
      space_.memory_bytes + bytes.size() <= max_memory_in_all) {
    memory_ += bytes;
    memory_charge_ += bytes.size();
    space_.memory_bytes += bytes.size();
    size_ += bytes.size();
    return std::nullopt;
  }
  if (!file_) {
    auto file = space_.create_file();
    if (auto error = file ? write_to_file(*file, memory_) : file.error()) {
      return error;
    }
    file_ = std::move(*file);
    space_.memory_bytes -= std::exchange(memory_charge_, 0);
    std::string().swap(memory_);
  }
  auto error = write_to_file(file_, bytes);
  size_ += error ? 0 : bytes.size();
  return error;
}

std::optional<Error> Spool::write_to_file(const net::File& file, std::string_view bytes) {
  std::optional<Error> error;
  if ((space_.disk_bytes += bytes.size()) > space_.max_disk_bytes && limit_ == Limit::max_spool) {
    error = {
        fmt::format("the bodies under way fill max_spool, {}", format_size(space_.max_disk_bytes))};
  } else if (!file.write_all(bytes)) {
    error = {"cannot write to a spool file: " + net::last_error()};
    ::lseek(file.get(), static_cast<off_t>(disk_charge_), SEEK_SET);
  }
  if (error) {
    space_.disk_bytes -= bytes.size();
  } else {
    disk_charge_ += bytes.size();
  }
  return error;
}

void Spool::clear() {
  space_.memory_bytes -= std::exchange(memory_charge_, 0);
  space_.disk_bytes -= std::exchange(disk_charge_, 0);
  std::string().swap(memory_);
  if (size_ > largest_closed_at_once) {
    net::close_in_background(std::move(file_));
  }
  file_ = net::File();
  size_ = polled_ = 0;
}

bool Spool::read(std::uint64_t offset, std::string& into) const {
  if (!file_) {
    return memory_.copy(into.data(), into.size(), offset) == into.size();
  }
  for (std::size_t done = 0; done < into.size();) {
    const ssize_t got =
        ::pread(file_.get(), &into[done], into.size() - done, static_cast<off_t>(offset + done));
    if (got <= 0) {
      return false;
    }
    done += static_cast<std::size_t>(got);
  }
  return true;
}

Result<std::string_view> Spool::view(std::string& scratch) const {
  if (!file_) {
    return memory_;
  }
  scratch.resize(size_);
  if (!read(0, scratch)) {
    return Error{"cannot read a spool file: " + net::last_error()};
  }
  return scratch;
}

Piece Spool::poll() {
  if (!file_) {
    return {Piece::Status::last, memory_};
  }
  memory_.resize(std::min(piece_bytes, size_ - polled_));
  if (!read(polled_, memory_)) {
    return {Piece::Status::cut};
  }
  polled_ += memory_.size();
  return {polled_ == size_ ? Piece::Status::last : Piece::Status::more, memory_};
}

}  // namespace picket::http
