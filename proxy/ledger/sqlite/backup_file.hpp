#pragma once

#include <filesystem>
#include <string>

#include "policy/base/digest.hpp"
#include "proxy/net/file.hpp"

// A backup is a SQLite ledger followed by a seal: a line with the SHA-256 of all that is before it.
// SQLite has no checksums of its own, and ignores what follows its last page.
namespace picket::ledger::sqlite {

inline constexpr std::string_view seal_start = "picket-backup sha256:";
inline constexpr std::size_t seal_bytes = seal_start.size() + 64 + 1;

std::string seal_of(const Digest& digest);

/// The size of the ledger in the file, without the seal if there is one: a stopped node's file has
/// none. Throws StoreError if the seal does not fit.
std::uint64_t check_seal(const net::File& file);

/// Makes a new or renamed entry of the path's folder durable. Throws StoreError.
void sync_folder_of(const std::filesystem::path& path);

}  // namespace picket::ledger::sqlite
