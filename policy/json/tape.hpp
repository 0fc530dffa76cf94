#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "policy/json/exact.hpp"

namespace picket {

/// The storage behind ExactJson: all values in document order, each container followed by its
/// contents.
struct JsonTape {
  using Index = std::uint32_t;

  struct Node {
    ExactJson::Kind kind;
    Index text_start;  // in `characters`; its name runs up to here from the last node's text
    Index text_end;
    Index next;  // the first node that is not inside this one
  };

  std::vector<Node> nodes;
  std::string characters;
  bool has_half_pair = false;

  std::string_view name(Index index) const {
    return slice(index == 0 ? 0 : nodes[index - 1].text_end, nodes[index].text_start);
  }

  std::string_view text(Index index) const {
    return slice(nodes[index].text_start, nodes[index].text_end);
  }

  std::vector<Index> children(Index parent) const {
    std::vector<Index> found;
    found.reserve(std::min<Index>(nodes[parent].next - parent - 1, 16));
    for (Index child = parent + 1; child < nodes[parent].next; child = nodes[child].next) {
      found.push_back(child);
    }
    return found;
  }

  std::vector<Index> members_by_name(Index object) const {
    std::vector<Index> members = children(object);
    std::ranges::sort(members, {}, [this](Index member) { return name(member); });
    return members;
  }

  std::string_view slice(Index start, Index end) const {
    return {characters.data() + start, end - start};
  }
};

}  // namespace picket
