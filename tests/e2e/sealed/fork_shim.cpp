// Preloaded, this ends a forked child that uses operator new before it has started its program.

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

static const pid_t first_process = getpid();

void* operator new(size_t size) {
  if (first_process != 0 && getpid() != first_process) {
    fputs("a forked child has taken memory\n", stderr);
    _exit(99);
  }
  static const auto real = reinterpret_cast<void* (*)(size_t)>(dlsym(RTLD_NEXT, "_Znwm"));
  return real(size);
}
