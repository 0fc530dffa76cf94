#include "proxy/ledger/store/lines.hpp"

namespace picket::ledger {

const Lines::Line* Lines::find(const Name& name) const {
  const auto found = lines_.find(name);
  return found != lines_.end() ? &found->second : nullptr;
}

// With a prefix, a claimant's tasks may stand far back in the line, or be few among many. So each
// step reads more of the line and of the prefix, until one of the two tells.
void Lines::queue(Reader& reader, const Name& name, std::size_t count) {
  Reading& line = lines_[name];
  line.limit = std::max(count + 1, 4 * line.limit);
  line.is_queued = true;
  reader.queue(line.in_order, &Searches::line, name.pool, line.last.rank, line.last.sequence,
               line.limit);
  if (!name.prefix.empty()) {
    const NameRange names = NameRange().starting_with(name.prefix);
    reader.queue(line.by_name, &Searches::line_by_name, name.pool, names.from, names.below,
                 line.limit);
  }
}

void Lines::take() {
  for (auto& [name, line] : lines_) {
    if (!std::exchange(line.is_queued, false)) {
      continue;
    }
    const bool has_prefix_whole = !name.prefix.empty() && line.by_name.size() < line.limit;
    line.is_whole = has_prefix_whole || line.in_order.size() < line.limit;
    for (const Standing& task : has_prefix_whole ? line.by_name : line.in_order) {
      if (task.task.text.starts_with(name.prefix)) {
        line.tasks.insert(task);
      }
      line.last = task;
    }
    line.in_order.clear();
    line.by_name.clear();
  }
}

void Lines::remove(const std::string& pool, const Standing& task) {
  for (auto next = lines_.lower_bound({pool}); next != lines_.end() && next->first.pool == pool;
       ++next) {
    next->second.tasks.erase(task);
  }
}

void Lines::add(const std::string& pool, const Standing& task) {
  for (auto next = lines_.lower_bound({pool}); next != lines_.end() && next->first.pool == pool;
       ++next) {
    Reading& line = next->second;
    if (task.task.text.starts_with(next->first.prefix) && (line.is_whole || task <= line.last)) {
      line.tasks.insert(task);
    }
  }
}

}  // namespace picket::ledger
