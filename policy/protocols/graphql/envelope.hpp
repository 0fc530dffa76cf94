#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/message/parts.hpp"

namespace picket::graphql {

/// What a request gives for one operation. Servers differ in where they look for each parameter,
/// and in which place they prefer, so it is gathered from all places.
struct Parameters {
  enum class Source : std::uint8_t { target, form, json };

  struct Text {
    std::string text;
    Source source;
  };

  std::vector<Text> documents;
  std::vector<Text> operation_names;
  std::vector<std::pair<Result<ExactJson>, Source>> variables;
  std::vector<std::string> hashes;  // by which a server may look the document up
  std::optional<Error> doubt;       // why a server may run something else than these say

  bool is_empty() const {
    return documents.empty() && operation_names.empty() && hashes.empty() && !doubt;
  }

  /// The document, if no server could take another.
  Result<std::string_view> sole_document() const;
  /// Likewise. Empty if there is none.
  Result<std::string_view> sole_operation_name() const;
  Result<std::optional<ExactJson>> sole_variables() const;
};

inline constexpr std::size_t max_batch = 1000;

/// One for each operation of a batch, and none if the request has nothing of GraphQL. `query` is
/// that of its target. Fails on what is repeated, or cannot be decoded or looked into.
Result<std::vector<Parameters>, Gap> open_envelope(const Parts& request, std::string_view query);

}  // namespace picket::graphql
