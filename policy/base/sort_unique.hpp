#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace picket {

/// Sorts the items, and leaves one of each.
template <class Item, class Order = std::ranges::less>
void sort_unique(std::vector<Item>& items, Order order = {}) {
  std::ranges::sort(items, order);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace picket
