#pragma once

#include <optional>
#include <string>
#include <vector>

#include "proxy/cli/client.hpp"

// Most commands are one call of the API, and are described as data.
namespace picket::cli {

/// An option, and the field of the call that it fills. A flag makes it `yes` or `no`.
struct Field {
  enum class Type : std::uint8_t { text, json, duration, yes, no };

  Option option;
  std::string_view name;
  Type type = Type::text;
  std::optional<std::string> otherwise;  // the text, if the option is not given
};

// The fields that several commands have.

inline const Field only_prefix{{"--prefix", "TEXT", "Only names that start so"}, "prefix"};
inline const Field only_pool{{"--pool", "NAME", "Only this pool"}, "pool"};
inline const Field only_fence{{"--fence", "NAME", "Only this fence"}, "fence"};
inline const Field only_since{
    {"--since", "TIME", "Only from this time on, like 2030-01-02T03:04:05Z"}, "since"};
inline const Field only_until{{"--until", "TIME", "Only before this time"}, "until"};
inline const Field order_field{{"--order", "oldest|newest", "Which come first [oldest]"}, "order"};
inline const Field note_field{
    {"--note", "TEXT", "Why, for the audit trail", Option::Kind::required}, "note"};

struct Help {
  std::string_view name;
  std::string_view summary;
  std::string_view example;
};

/// POSTs the fields, and prints the answer.
Command post_command(Help help, std::string_view path, const std::vector<Field>& fields);

/// Prints a list, with `columns` as its table. `filters` go into the query.
Command list_command(Help help, std::string_view path, const std::vector<Field>& filters,
                     const std::vector<std::string_view>& columns);

/// The fields that have a value, as an object. Throws UsageError.
Json body_of(const std::vector<Field>& fields, const Arguments& arguments);
/// The same for a call that changes many rows. It refuses an empty value: to the API that is no
/// filter, so a shell variable that is not set would widen the change.
Json body_for_many(const std::vector<Field>& fields, const Arguments& arguments);
std::vector<Option> options_of(const std::vector<Field>& fields);

/// The path, with the filters that have a value as its query. It ends in ? or &.
std::string target_of(std::string_view path, const std::vector<Field>& filters,
                      const Arguments& arguments);

/// Follows `next` until there are `limit` items, and returns them as one page. `target` ends in ?
/// or &.
Json read_list(const Client& client, const std::string& target, std::size_t limit,
               std::string after = {});

/// What `claim` and `run` both say about the claim that they want.
std::vector<Field> claim_fields();

}  // namespace picket::cli
