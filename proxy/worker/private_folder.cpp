#include "proxy/worker/private_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdlib>

#include "policy/base/text.hpp"
#include "proxy/net/file.hpp"

namespace picket::worker {
namespace {

/// A container with a read-only root may have nothing but /dev/shm. Empty on failure.
std::filesystem::path make_private_folder() {
  std::error_code error;
  for (const std::filesystem::path& parent :
       {std::filesystem::temp_directory_path(error), std::filesystem::path("/dev/shm")}) {
    std::string name = std::filesystem::absolute(parent / "picket-run-XXXXXX", error);
    if (!parent.empty() && ::mkdtemp(name.data()) != nullptr) {
      return name;
    }
  }
  return {};
}

}  // namespace

PrivateFolder::~PrivateFolder() {
  if (!path_.empty()) {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
}

Result<std::string> PrivateFolder::write(std::string_view name, std::string_view content) {
  if (path_.empty()) {
    path_ = make_private_folder();
  }
  if (path_.empty()) {
    return Error{"no temporary folder can be written; set TMPDIR"};
  }
  std::string path = path_ / name;
  const net::File file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file || !file.write_all(content)) {
    return Error{fmt::format("cannot write {}: {}", quote(path), net::last_error())};
  }
  return path;
}

}  // namespace picket::worker
