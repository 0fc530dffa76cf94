// What a server would make of a document, as far as that can be said without its schema.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "policy/json/exact.hpp"
#include "policy/protocols/graphql/document.hpp"

namespace picket::graphql {

/// The one operation with this name, or the document's only one if `name` is empty.
Result<const Definition*> select_operation(const Document& document, std::string_view name);

/// In their order, with fragments expanded. As on a server, a fragment is expanded once, and fields
/// with one key in the answer count as one. Directives are not evaluated. There is at least one.
Result<std::vector<const Selection*>> root_fields(const Document& document,
                                                  const Definition& operation);

/// A field's arguments as an object. A variable that is not given takes its default; with none it
/// is left out of an object, and is null in a list. Fails if that takes over `most_bytes`.
Result<ExactJson> arguments_of(const Selection& field, const Definition& operation,
                               const std::optional<ExactJson>& variables, std::size_t most_bytes);

}  // namespace picket::graphql
