#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "policy/message/parts.hpp"
#include "policy/protocols/graphql/document.hpp"
#include "policy/protocols/graphql/envelope.hpp"

namespace picket::graphql {

/// What a request asks of a GraphQL server. Rules get it from `Parts`, which makes it once.
class Call {
 public:
  /// A batch has the last of these that one of its operations has.
  enum class Kind : std::uint8_t {
    read,
    untold,          // such as a persisted query
    maybe_mutation,  // untold, and with a document that may hold a mutation
    mutation,
  };

  /// `query` is that of the request's target.
  Call(const Parts& request, std::string_view query);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// Fails on a request that cannot be read.
  const Result<Kind, Gap>& kind() const { return kind_; }
  /// Why its operation is not known, where it is not.
  const Gap& gap() const { return gap_; }

  /// The names of the operation's root fields, joined by commas.
  const Result<std::string, Gap>& fields() const { return root().names; }
  /// Those of the first root field.
  const Result<ExactJson, Gap>& arguments() const { return root().arguments; }

 private:
  struct Root {
    Result<std::string, Gap> names;
    Result<ExactJson, Gap> arguments;
  };

  Kind read(const Parameters& parameters);
  Result<const Definition*> select(const Parameters& parameters);
  const Root& root() const { return root_ ? *root_ : root_.emplace(find_root()); }
  Root find_root() const;

  Result<Kind, Gap> kind_ = Kind::untold;
  Gap gap_{Gap::Kind::missing, "the request has no GraphQL operation"};
  std::size_t request_bytes_;
  Document document_;
  const Definition* operation_ = nullptr;  // in `document_`; null in a batch
  Result<std::optional<ExactJson>> variables_ = std::nullopt;
  mutable std::optional<Root> root_;
};

}  // namespace picket::graphql
