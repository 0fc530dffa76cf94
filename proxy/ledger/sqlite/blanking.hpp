#pragma once

namespace picket::ledger::sqlite {

/// The name of a VFS that is `unix-excl`, but leaves no stray copies of rows in a database file.
///
/// When SQLite rearranges a page, it leaves old bytes in the gap between the page's header and its
/// rows, even with `secure_delete`. Deleting the row later does not reach them. This VFS writes
/// zeroes for that gap, which the file format says is unused. The log is written as it is.
const char* blanking_vfs();

}  // namespace picket::ledger::sqlite
