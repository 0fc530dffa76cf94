#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace picket::ledger {

/// A stretch of a list. The work for one page is bounded, so that no list holds writes up: a page
/// can be short, or empty, and still have a `next`.
template <class Item>
struct Page {
  std::vector<Item> items;
  std::optional<std::string> next;
};

/// A range of UTF-8 texts, in the order of their bytes.
struct Texts {
  std::string from;
  std::string below = "\xff";  // no such text has this byte

  Texts& starting_with(std::string_view prefix) {
    return within(std::string(prefix), std::string(prefix) + '\xff');
  }
  Texts& equal_to(const std::string& text) { return within(text, text + '\0'); }
  Texts& beyond(const std::string& text) { return within(text + '\0', below); }

 private:
  Texts& within(const std::string& least, const std::string& bound) {
    from = std::max(from, least);
    below = std::min(below, bound);
    return *this;
  }
};

}  // namespace picket::ledger
