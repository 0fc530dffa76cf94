#include "proxy/cli/progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "policy/base/text.hpp"

namespace picket::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

/// A line that wraps could not be erased.
std::size_t room_in_line() {
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return (size.ws_col > 0 ? size.ws_col : 80U) - 1U;
}

}  // namespace

Progress::Progress() : is_terminal_(::isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
  if (is_shown_) {
    std::fputs(erase_line, stderr);
  }
}

void Progress::show(std::string_view text) {
  const auto now = std::chrono::steady_clock::now();
  if (!is_terminal_ || (is_shown_ && now < shown_at_ + std::chrono::milliseconds(100))) {
    return;
  }
  is_shown_ = true;
  shown_at_ = now;
  const std::string line = erase_line + std::string(shorten(printable(text), room_in_line()));
  std::fputs(line.c_str(), stderr);
}

void Progress::show(std::string_view doing, std::size_t done, std::size_t total) {
  show(fmt::format("{}: {} of {} ({}%)", doing, done, total, total > 0 ? done * 100 / total : 100));
}

}  // namespace picket::cli
