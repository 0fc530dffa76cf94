#pragma once

#include <cstddef>
#include <map>
#include <string>

// How much of what a node has one upstream or route may hold. Each limit falls as less is free, so
// however many are sick, they leave something, and none needs to know how many others there are.
namespace picket {

/// What a route's upstream holds, and the route's own requests there.
struct Holding {
  std::size_t of_upstream = 0;
  std::size_t of_route = 0;

  /// A route that has next to nothing is not blamed for the others of its upstream.
  constexpr bool is_within(std::size_t times, std::size_t free) const {
    return of_upstream < times * free || of_route < free / 16;
  }
};

/// One upstream gets up to two thirds of the descriptors that clients leave.
constexpr bool may_take_descriptors(Holding holding, std::size_t free) {
  return holding.is_within(2, free);
}

/// One of several gets up to four fifths of `max_connections`, as its requests hold their clients'.
constexpr bool may_take_connection(Holding holding, std::size_t free) {
  return holding.is_within(4, free);
}

/// The probes of one kind that are under way, by their routes.
class ProbesOut {
 public:
  static constexpr std::size_t most = 64;

  explicit ProbesOut(std::size_t most_of_one_route = 8) : most_of_one_(most_of_one_route) {}

  /// Counts one more, unless its route has its share.
  bool try_begin(const std::string& route);
  void begin(const std::string& route);
  void end(const std::string& route);
  bool is_full() const { return total_ == most; }

 private:
  std::size_t most_of_one_;
  std::size_t total_ = 0;
  std::map<std::string, std::size_t> by_route_;
};

}  // namespace picket
