#include "policy/shares.hpp"

#include <algorithm>

namespace picket {

bool ProbesOut::try_begin(const std::string& route) {
  const auto found = by_route_.find(route);
  const std::size_t own = found != by_route_.end() ? found->second : 0;
  const std::size_t free = most - total_;
  if (own >= most_of_one_ || own * most >= 2 * most_of_one_ * free) {
    return false;
  }
  begin(route);
  return true;
}

void ProbesOut::begin(const std::string& route) {
  ++by_route_[route];
  ++total_;
}

void ProbesOut::end(const std::string& route) {
  --total_;
  if (--by_route_.at(route) == 0) {
    by_route_.erase(route);
  }
}

}  // namespace picket
