#include "proxy/cli/api_command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "policy/base/percent.hpp"
#include "policy/base/units.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::cli {
namespace {

int post(std::string_view path, const std::vector<Field>& fields, const Arguments& arguments) {
  const Client client(arguments);
  JsonWriter body = body_of(fields, arguments);
  if (path == "/v1/claims" && !arguments.has("--owner")) {
    body.member("owner", usual_owner());
  }
  const Reply reply = client.call(client.post(path, body, arguments.duration("--wait", {})));
  if (!reply.json) {
    throw std::runtime_error("the pool has nothing ready");
  }
  (arguments.has("--json") ? print_json : print_members)(*reply.json);
  return 0;
}

std::size_t limit_of(const Arguments& arguments) {
  const auto limit = parse_decimal(arguments.find("--limit").value_or("1000"));
  if (!limit || *limit == 0) {
    throw UsageError("--limit: must be a whole number, 1 or more");
  }
  return *limit;
}

int list(std::string_view path, const std::vector<Field>& filters,
         const std::vector<std::string_view>& columns, const Arguments& arguments) {
  std::string target = fmt::format("{}?", path);
  for (const Field& filter : filters) {
    if (const auto value = arguments.find(filter.option.name)) {
      target += fmt::format("{}={}&", filter.name, percent_encode(*value));
    }
  }
  const Listing listing = read_list(Client(arguments), target, limit_of(arguments),
                                    arguments.find("--after").value_or(""));
  if (arguments.has("--json")) {
    print_listing(listing);
    return 0;
  }
  print_table(listing.items, columns);
  if (!listing.next.empty()) {
    telemetry::log_message("there may be more: raise --limit, or go on with --after " +
                           shell_quote(listing.next));
  }
  return 0;
}

}  // namespace

std::vector<Option> options_of(const std::vector<Field>& fields) {
  std::vector<Option> options;
  for (const Field& field : fields) {
    options.push_back(field.option);
  }
  return options;
}

JsonWriter body_of(const std::vector<Field>& fields, const Arguments& arguments) {
  JsonWriter json;
  json.begin_object();
  for (const auto& [option, name, type] : fields) {
    const auto value = arguments.find(option.name);
    if (!value) {
      continue;
    }
    if (!is_utf8(*value)) {
      throw UsageError(fmt::format("{}: is not UTF-8", option.name));
    }
    if (type == Field::Type::json) {
      json.key(name).raw(accept(option.name, ExactJson::parse(*value)).dump());
    } else if (type == Field::Type::duration) {
      json.member(name, arguments.duration(option.name, {}).count());
    } else {
      json.member(name, *value);
    }
  }
  return json;
}

Command post_command(Help help, std::string_view path, const std::vector<Field>& fields) {
  return {help.name, help.summary, help.example, with_client_options(options_of(fields)),
          [path, fields](const Arguments& arguments) { return post(path, fields, arguments); }};
}

Command list_command(Help help, std::string_view path, const std::vector<Field>& filters,
                     const std::vector<std::string_view>& columns) {
  std::vector<Option> options = options_of(filters);
  options.push_back({"--limit", "COUNT", "Print at most so many [1000]"});
  options.push_back({"--after", "CURSOR", "Go on where an earlier list stopped"});
  return {help.name, help.summary, help.example, with_client_options(options),
          [path, filters, columns](const Arguments& arguments) {
            return list(path, filters, columns, arguments);
          }};
}

Listing read_list(const Client& client, const std::string& target, std::size_t limit,
                  std::string after) {
  Listing listing{.next = std::move(after)};
  do {
    const Reply reply = client.call(client.get(fmt::format(
        "{}limit={}{}{}", target, std::min<std::size_t>(limit - listing.items.size(), 1000),
        listing.next.empty() ? "" : "&after=", percent_encode(listing.next))));
    std::ranges::move(items_of(reply.body(), "items"), std::back_inserter(listing.items));
    listing.next = text_of(reply.body(), "next");
  } while (!listing.next.empty() && listing.items.size() < limit);
  return listing;
}

void print_listing(const Listing& listing) {
  JsonWriter json;
  json.begin_object().key("items").begin_array();
  for (const ExactJson& item : listing.items) {
    json.raw(item.dump());
  }
  json.end_array().member("next",
                          listing.next.empty() ? std::nullopt : std::optional(listing.next));
  fmt::print("{}\n", json.end_object().take());
}

std::vector<Field> claim_fields() {
  return {
      {{"--task", "NAME", "The task, which is made if it is new"}, "task"},
      {{"--pool", "NAME", "The pool to take a task from"}, "pool"},
      {{"--owner", "NAME", "Who claims it [host:pid]"}, "owner"},
      {{"--wait", "DURATION", "How long to wait for it [0s]"}, "wait_ms", Field::Type::duration}};
}

std::string usual_owner() {
  std::array<char, 128> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{}:{}", printable(host.data()), ::getpid());
}

}  // namespace picket::cli
