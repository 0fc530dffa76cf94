#pragma once

#include <chrono>
#include <cstddef>
#include <string_view>

namespace picket::cli {

/// One line on standard error that says how far a long command has come. It shows only on a
/// terminal, and is erased when this object goes, so let that happen before printing a result.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Replaces the line, at most ten times a second.
  void show(std::string_view text);
  /// "adding tasks: 2000 of 8000 (25%)"
  void show(std::string_view doing, std::size_t done, std::size_t total);

 private:
  bool is_terminal_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point shown_at_;
};

}  // namespace picket::cli
