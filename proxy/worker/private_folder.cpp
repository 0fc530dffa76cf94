#include "proxy/worker/private_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>

#include "policy/base/text.hpp"
#include "proxy/worker/files.hpp"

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

[[noreturn]] void remove_after(int lifeline, const std::filesystem::path& folder) {
  // It holds no port and nobody's output open, and is out of reach of a signal to picket's group.
  ::setsid();
  ::dup2(lifeline, STDIN_FILENO);
  ::closefrom(STDOUT_FILENO);
  char byte = 0;
  if (::read(STDIN_FILENO, &byte, 1) == 0) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }
  ::_exit(0);
}

}  // namespace

void PrivateFolder::start_janitor() {
  net::File theirs;
  if (!open_pipe(theirs, lifeline_)) {
    return;
  }
  sigset_t all{};
  sigset_t before{};
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  janitor_ = ::fork();
  if (janitor_ == 0) {
    remove_after(theirs.get(), path_);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

PrivateFolder::~PrivateFolder() {
  if (!path_.empty()) {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  // Unless it has been reaped already, when its id may be another's.
  if (janitor_ > 0 && ::waitpid(janitor_, nullptr, WNOHANG) == 0) {
    ::kill(janitor_, SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(janitor_, nullptr, 0));
  }
}

Result<std::string> PrivateFolder::write(std::string_view name, std::string_view content) {
  if (path_.empty()) {
    path_ = make_private_folder();
    if (path_.empty()) {
      return Error{"no temporary folder can be written; set TMPDIR"};
    }
    start_janitor();
  }
  std::string path = path_ / name;
  const net::File file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file || !file.write_all(content)) {
    return Error{fmt::format("cannot write {}: {}", quote(path), net::last_error())};
  }
  return path;
}

}  // namespace picket::worker
