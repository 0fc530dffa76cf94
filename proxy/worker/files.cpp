#include "proxy/worker/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "policy/base/units.hpp"

namespace picket::worker {

bool open_pipe(net::File& reading, net::File& writing) {
  std::array<int, 2> ends{-1, -1};
  const bool is_open = ::pipe2(ends.data(), O_CLOEXEC) == 0;
  reading = net::File(ends[0]);
  writing = net::File(ends[1]);
  return is_open;
}

std::string read_up_to(const net::File& file, std::size_t enough_bytes) {
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t size = 1; size > 0 && text.size() < enough_bytes;) {
    size = TEMP_FAILURE_RETRY(::read(file.get(), piece.data(), piece.size()));
    text.append(piece.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  }
  return text;
}

Result<std::string> read_file(const std::string& path, std::size_t most_bytes) {
  const net::File file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat about{};
  if (!file && errno == ENOENT) {
    return std::string();
  }
  if (!file || ::fstat(file.get(), &about) != 0) {
    return Error{net::last_error()};
  }
  if (!S_ISREG(about.st_mode)) {
    return Error{"it is not a regular file"};
  }
  if (std::cmp_greater(about.st_size, most_bytes)) {
    return Error{"it is larger than " + format_size(most_bytes)};
  }
  std::string text(static_cast<std::size_t>(about.st_size), '\0');
  const ssize_t size = ::read(file.get(), text.data(), text.size());
  if (size != about.st_size) {
    return Error{size < 0 ? net::last_error() : "it has changed while it was read"};
  }
  return text;
}

}  // namespace picket::worker
