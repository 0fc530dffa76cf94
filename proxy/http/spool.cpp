#include "proxy/http/spool.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "policy/base/units.hpp"
#include "proxy/net/budgets.hpp"
#include "proxy/net/offload.hpp"

namespace picket::http {
namespace {

bool write_at(const net::File& file, std::uint64_t offset, std::string_view bytes) {
  return ::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) >= 0 && file.write_all(bytes);
}

bool read_into(std::string& into, int file, std::uint64_t offset) {
  for (std::size_t done = 0; done < into.size();) {
    const ssize_t got =
        ::pread(file, &into[done], into.size() - done, static_cast<off_t>(offset + done));
    if (got <= 0) {
      return false;
    }
    done += static_cast<std::size_t>(got);
  }
  return true;
}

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

bool Spool::append_in_memory(std::string_view bytes) {
  if (bytes.empty()) {
    return true;
  }
  if (file_ || size_ + bytes.size() > net::Memory::small ||
      !room_.add(net::memory.bodies.try_take(bytes.size()))) {
    return false;
  }
  memory_ += bytes;
  size_ += bytes.size();
  return true;
}

Async<std::optional<Error>> Spool::append(std::string_view bytes) {
  if (append_in_memory(bytes)) {
    co_return std::nullopt;
  }
  Result<net::File> written = Error{};
  const auto work = [&] { written = write(bytes); };
  co_await net::on_disk(work);
  co_return note_written(std::move(written), bytes.size());
}

std::optional<Error> Spool::append_blocking(std::string_view bytes) {
  return append_in_memory(bytes) ? std::nullopt : note_written(write(bytes), bytes.size());
}

/// Changes nothing that a read uses. Gives the file if that is new.
Result<net::File> Spool::write(std::string_view bytes) {
  if (!descriptor_ && !descriptor_.add(net::descriptors.try_take(1, net::spare_descriptors()))) {
    return Error{"no descriptor is left for a spool file"};
  }
  Result<net::File> made = file_ ? net::File() : space_.create_file();
  if (!made) {
    return made;
  }
  const net::File& file = file_ ? file_ : *made;
  const std::uint64_t charge = bytes.size() + (file_ ? 0 : size_);
  Error error;
  if ((space_.disk_bytes += charge) > space_.max_disk_bytes && limit_ == Limit::max_spool) {
    error = {
        fmt::format("the bodies under way fill max_spool, {}", format_size(space_.max_disk_bytes))};
  } else if ((file_ || write_at(file, 0, memory_)) && write_at(file, size_, bytes)) {
    return made;
  } else {
    error = {"cannot write to a spool file: " + net::last_error()};
  }
  space_.disk_bytes -= charge;
  return error;
}

std::optional<Error> Spool::note_written(Result<net::File> written, std::uint64_t bytes) {
  if (!written) {
    return written.error();
  }
  if (*written) {
    file_ = std::move(*written);
    std::string().swap(memory_);
    room_ = {};
  }
  size_ += bytes;
  return std::nullopt;
}

void Spool::clear() {
  if (file_) {
    space_.disk_bytes -= size_;
    net::close_in_background(std::move(file_), std::move(descriptor_));
  }
  std::string().swap(memory_);
  room_ = {};
  descriptor_ = {};
  size_ = fetched_ = 0;
}

Async<std::optional<Error>> Spool::read(std::uint64_t offset, std::uint64_t size,
                                        std::string& into) const {
  if (!file_) {
    into.assign(memory_, offset, size);
    co_return std::nullopt;
  }
  std::optional<Error> error;
  const auto work = [&, file = file_.get()] {
    into.resize(size);
    if (!read_into(into, file, offset)) {
      error = Error{"cannot read a spool file: " + net::last_error()};
    }
  };
  co_await net::on_disk(work);
  co_return error;
}

Async<Result<std::string_view>> Spool::view(std::string& scratch) const {
  if (!file_) {
    co_return memory_;
  }
  const auto error = co_await read(0, size_, scratch);
  if (error) {
    co_return *error;
  }
  co_return scratch;
}

Piece Spool::poll() {
  return file_ ? Piece{Piece::Status::blocked} : Piece{Piece::Status::last, memory_};
}

Async<Piece> Spool::fetch() {
  if (!room_) {
    room_ = net::memory.try_take_buffer(Channel::max_input);
  }
  const std::uint64_t most = room_ ? Channel::max_input : Channel::medium_buffer;
  const auto error = co_await read(fetched_, std::min(most, size_ - fetched_), memory_);
  if (error) {
    co_return Piece{Piece::Status::cut};
  }
  fetched_ += memory_.size();
  co_return Piece{fetched_ == size_ ? Piece::Status::last : Piece::Status::more, memory_};
}

}  // namespace picket::http
