#pragma once

#include <map>
#include <set>

#include "proxy/ledger/store/reader.hpp"

namespace picket::ledger {

/// The heads of pools' lines, as far as one transaction has read them, and with its changes.
class Lines {
 public:
  /// A pool, as the secrets with this prefix see it.
  struct Name {
    std::string pool;
    std::string prefix;

    auto operator<=>(const Name&) const = default;
  };

  struct Line {
    std::set<Standing> tasks;
    bool is_whole = false;
  };

  /// Null if nothing of it has been read.
  const Line* find(const Name& name) const;

  /// Reads on, for about so many more tasks. `take` must follow the reader's next `finish`.
  void queue(Reader& reader, const Name& name, std::size_t count);
  void take();

  /// A task of the pool has left its line, or joined it.
  void remove(const std::string& pool, const Standing& task);
  void add(const std::string& pool, const Standing& task);

  void clear() { lines_.clear(); }

 private:
  struct Reading : Line {
    Standing last{.rank = std::numeric_limits<std::int64_t>::min()};
    std::size_t limit = 0;  // of the latest searches
    bool is_queued = false;
    std::vector<Standing> in_order;
    std::vector<Standing> by_name;
  };

  std::map<Name, Reading> lines_;
};

}  // namespace picket::ledger
