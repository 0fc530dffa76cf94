#pragma once

#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::postgres {

/// Where a ledger's latest commit was made. It is replicated with that commit, so a node can tell
/// that the server it now talks to has been promoted, or restored, and may lack later ones.
struct Timeline {
  /// For `forked_at`, once the ledger has started over: a later witness of the loss need do
  /// nothing.
  static constexpr std::int64_t dealt_with = std::numeric_limits<std::int64_t>::max();

  std::int64_t version = 0;   // counts the commits
  std::int64_t id = 0;        // PostgreSQL's, which each promotion changes
  std::int64_t table_id = 0;  // of the server and the table, so that loading a dump changes it
  bool is_synchronous = false;
  std::int64_t forked_at = 0;  // the version at which the timeline last changed
};

/// Whether the server is a primary that has since been replaced, and has come back as if it had
/// not.
inline bool is_deposed(const Timeline& server, const Timeline& seen) {
  return server.table_id == seen.table_id && server.id < seen.id;
}

/// `stored` is the ledger's, `server` how things are now, and `seen` this node's last commit.
inline Loss loss_of(const Timeline& stored, const Timeline& server, const Timeline& seen) {
  const bool has_moved = stored.id != server.id;
  const bool has_moved_before = seen.version > 0 && seen.id != stored.id;
  if (seen.version > (has_moved_before ? stored.forked_at : stored.version)) {
    return Loss::likely;
  }
  if (stored.id == 0) {
    return Loss::none;  // no node has written yet
  }
  if (stored.table_id != server.table_id || (has_moved && !stored.is_synchronous)) {
    return Loss::likely;
  }
  return has_moved ? Loss::unlikely : Loss::none;
}

}  // namespace picket::ledger::postgres
