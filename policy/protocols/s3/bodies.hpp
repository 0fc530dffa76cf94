#pragma once

#include <memory>
#include <string>
#include <vector>

#include "policy/message/body_hasher.hpp"
#include "policy/refusal.hpp"

// The bodies that S3 has formats of its own for.
namespace picket::s3 {

/// Digests the data in an aws-chunked body, so that chunk sizes and signatures do not matter.
/// `data_bytes` is what the request says that there is.
std::unique_ptr<BodyHasher> make_chunk_hasher(std::optional<std::uint64_t> data_bytes);

/// The objects that a multi-object delete names.
Checked<std::vector<std::string>> objects_to_delete(std::string_view xml);

/// Whether a body that starts so is an <Error> document.
bool starts_error(std::string_view start);

bool is_whole_document(std::string_view xml);

/// The code in an <Error> document; else empty.
std::string error_code(std::string_view xml);

std::string error_document(const Refusal& refusal);

}  // namespace picket::s3
