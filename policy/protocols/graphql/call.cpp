#include "policy/protocols/graphql/call.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "policy/base/text.hpp"
#include "policy/protocols/graphql/execution.hpp"

namespace picket::graphql {
namespace {

Gap untold_because(const Error& error) {
  return {Gap::Kind::doubtful, "the GraphQL operation cannot be told: " + error.message};
}

/// No parser, however lax, finds a mutation in a text that lacks the keyword.
bool may_hold_mutation(const Parameters::Text& document) {
  return icontains(document.text, "mutation");
}

}  // namespace

Call::Call(const Parts& request, std::string_view query)
    : request_bytes_(query.size() + (request.text() ? request.text()->size() : 0)) {
  const auto batch = open_envelope(request, query);
  if (!batch) {
    kind_ = gap_ = batch.error();
    return;
  }
  Kind kind = batch->empty() ? Kind::untold : Kind::read;
  for (const Parameters& each : *batch) {
    kind = std::max(kind, read(each));
  }
  kind_ = kind;
  if (batch->size() > 1) {
    // One of them would stand for all, and the others would get round their own fences.
    operation_ = nullptr;
    gap_ = untold_because({"the request is a batch"});
  } else if (operation_ != nullptr) {
    variables_ = batch->front().sole_variables();
  }
}

Call::Kind Call::read(const Parameters& parameters) {
  const auto operation = select(parameters);
  if (!operation) {
    gap_ = untold_because(operation.error());
    return std::ranges::any_of(parameters.documents, may_hold_mutation) ? Kind::maybe_mutation
                                                                        : Kind::untold;
  }
  operation_ = *operation;
  return operation_->is_mutation ? Kind::mutation : Kind::read;
}

Result<const Definition*> Call::select(const Parameters& parameters) {
  const auto text = parameters.sole_document();
  const auto name = parameters.sole_operation_name();
  if (!text || !name) {
    return text ? name.error() : text.error();
  }
  auto document = Document::parse(*text);
  if (!document) {
    return Error{"the document cannot be read: " + document.error().message};
  }
  document_ = std::move(*document);
  return select_operation(document_, *name);
}

Call::Root Call::find_root() const {
  if (operation_ == nullptr) {
    return {gap_, gap_};
  }
  const auto fields = root_fields(document_, *operation_);
  if (!fields) {
    return {untold_because(fields.error()), untold_because(fields.error())};
  }
  std::vector<std::string_view> names;
  for (const Selection* const field : *fields) {
    names.push_back(field->name);
  }
  // Escapes can make a string six times as long, and a variable can be named many times.
  const std::size_t most_bytes = std::min<std::size_t>(8 * request_bytes_, 2 * Body::max_visible);
  const auto arguments = variables_
                             ? arguments_of(*fields->front(), *operation_, *variables_, most_bytes)
                             : variables_.error();
  if (!arguments) {
    return {join(names, ","), Gap{Gap::Kind::doubtful, "the GraphQL arguments cannot be told: " +
                                                           arguments.error().message}};
  }
  return {join(names, ","), *arguments};
}

}  // namespace picket::graphql
