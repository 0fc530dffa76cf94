// Preloaded into picket, this kills the process at a chosen step. Each write and send has two
// steps, before it and halfway through. Each sync and truncation has one before it and one after.
//
// CRASH_AT is the step, from 1. Steps count only while the file that CRASH_ARMED names exists.

#include <dlfcn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <span>

namespace {

bool is_last_step() {
  static const char* const armed = ::secure_getenv("CRASH_ARMED");
  static const char* const last = ::secure_getenv("CRASH_AT");
  static std::atomic<long> steps = 0;
  return armed != nullptr && last != nullptr && ::access(armed, F_OK) == 0 &&
         ++steps == std::strtol(last, nullptr, 10);
}

void crash() {
  ::kill(::getpid(), SIGKILL);
  ::pause();
}

void step() {
  if (is_last_step()) {
    crash();
  }
}

template <class Result, class... Arguments>
Result call_real(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

template <class... Arguments>
int call_between_steps(const char* name, Arguments... arguments) {
  step();
  const int result = call_real<int>(name, arguments...);
  step();
  return result;
}

}  // namespace

// The labels give these the C library's names, without redeclaring its functions.
int on_fsync(int file) asm("fsync");
int on_fdatasync(int file) asm("fdatasync");
int on_ftruncate(int file, off64_t size) asm("ftruncate64");
ssize_t on_pwrite(int file, const void* bytes, size_t size, off64_t offset) asm("pwrite64");
ssize_t on_sendmsg(int socket, const msghdr* message, int flags) asm("sendmsg");

int on_fsync(int file) { return call_between_steps("fsync", file); }
int on_fdatasync(int file) { return call_between_steps("fdatasync", file); }
int on_ftruncate(int file, off64_t size) { return call_between_steps("ftruncate64", file, size); }

ssize_t on_pwrite(int file, const void* bytes, size_t size, off64_t offset) {
  step();
  if (is_last_step()) {
    call_real<ssize_t>("pwrite64", file, bytes, size / 2, offset);
    crash();
  }
  return call_real<ssize_t>("pwrite64", file, bytes, size, offset);
}

ssize_t on_sendmsg(int socket, const msghdr* message, int flags) {
  step();
  if (is_last_step()) {
    const std::span parts(message->msg_iov, message->msg_iovlen);
    size_t left = 0;
    for (const iovec& part : parts) {
      left += part.iov_len;
    }
    left /= 2;
    for (iovec& part : parts) {
      part.iov_len = std::min(part.iov_len, left);
      left -= part.iov_len;
    }
    call_real<ssize_t>("sendmsg", socket, message, flags);
    crash();
  }
  return call_real<ssize_t>("sendmsg", socket, message, flags);
}
