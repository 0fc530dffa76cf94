#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"
#include "proxy/net/file.hpp"

namespace picket::worker {

/// A temporary folder that only this user can enter. It is made with its first file, and removed
/// with this object, or by a child process if this one is killed.
class PrivateFolder {
 public:
  PrivateFolder() = default;
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  /// Gives the new file's absolute path.
  Result<std::string> write(std::string_view name, std::string_view content);
  /// Empty while there is no folder.
  std::string path_of(std::string_view name) const { return path_.empty() ? "" : path_ / name; }

 private:
  void start_janitor();

  std::filesystem::path path_;
  pid_t janitor_ = -1;
  net::File lifeline_;  // the janitor waits for the end of this pipe
};

}  // namespace picket::worker
