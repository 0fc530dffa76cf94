// Preloaded into a node, this makes some of its calls hang for as long as a file named "stall" is
// in its folder: each lookup of a name that starts with "slow", and each creation of a spool file.
// A call that hangs leaves a file named "stalled". Every name leads to 127.0.0.1.

#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static void stall() {
  while (access("stall", F_OK) == 0) {
    close(creat("stalled", 0600));
    usleep(10'000);
  }
}

extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** found) {
  if (name != nullptr && strncmp(name, "slow", 4) == 0) {
    stall();
  }
  const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  return real("127.0.0.1", service, hints, found);
}

extern "C" int open(const char* path, int flags, ...) {
  const bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = is_nameless || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (is_nameless) {
    stall();
  }
  return openat(AT_FDCWD, path, flags, mode);
}
