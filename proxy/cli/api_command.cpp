#include "proxy/cli/api_command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "policy/base/percent.hpp"
#include "policy/json/exact.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::cli {
namespace {

int post(std::string_view path, const std::vector<Field>& fields, const Arguments& arguments) {
  const Client client(arguments);
  const Json body = body_of(fields, arguments);
  const Json answer = client.call(client.post(path, body, arguments.duration("--wait", {})));
  return client.print(answer, print_members);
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
  const std::string target = target_of(path, filters, arguments);
  const Client client(arguments);
  const Json all =
      read_list(client, target, limit_of(arguments), arguments.find("--after").value_or(""));
  return client.print(all, [&](const Json& page) {
    print_table(page["items"], columns);
    if (const std::string next = text_of(page, "next"); !next.empty()) {
      telemetry::log_message("there may be more: raise --limit, or go on with --after " +
                             shell_quote(next));
    }
  });
}

}  // namespace

std::vector<Option> options_of(const std::vector<Field>& fields) {
  std::vector<Option> options;
  for (const Field& field : fields) {
    options.push_back(field.option);
  }
  return options;
}

Json body_of(const std::vector<Field>& fields, const Arguments& arguments) {
  Json json = Json::object();
  for (const auto& [option, name, type, otherwise] : fields) {
    if (type == Field::Type::yes || type == Field::Type::no) {
      if (arguments.has(option.name)) {
        json[name] = type == Field::Type::yes;
      }
      continue;
    }
    const auto value = arguments.has(option.name) ? arguments.find(option.name) : otherwise;
    if (!value) {
      continue;
    }
    if (!is_utf8(*value)) {
      throw UsageError(fmt::format("{}: is not UTF-8", option.name));
    }
    if (type == Field::Type::json) {
      json[name] = raw(accept(option.name, ExactJson::parse(*value)).dump());
    } else if (type == Field::Type::duration) {
      json[name] = arguments.duration(option.name, {}).count();
    } else {
      json[name] = *value;
    }
  }
  return json;
}

Json body_for_many(const std::vector<Field>& fields, const Arguments& arguments) {
  for (const Field& field : fields) {
    if (arguments.find(field.option.name) == "") {
      throw UsageError(fmt::format("{}: is empty", field.option.name));
    }
  }
  return body_of(fields, arguments);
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

std::string target_of(std::string_view path, const std::vector<Field>& filters,
                      const Arguments& arguments) {
  std::string target = fmt::format("{}?", path);
  for (const Field& filter : filters) {
    if (const auto value = arguments.find(filter.option.name)) {
      target += fmt::format("{}={}&", filter.name, percent_encode(*value));
    }
  }
  return target;
}

Json read_list(const Client& client, const std::string& target, std::size_t limit,
               std::string after) {
  Json items = Json::array();
  do {
    const Json page = client.call(client.get(
        fmt::format("{}limit={}{}{}", target, std::min<std::size_t>(limit - items.size(), 1000),
                    after.empty() ? "" : "&after=", percent_encode(after))));
    std::ranges::copy(member_of(page, "items"), std::back_inserter(items));
    after = text_of(page, "next");
  } while (!after.empty() && items.size() < limit);
  return {{"items", std::move(items)}, {"next", after.empty() ? Json() : Json(after)}};
}

std::vector<Field> claim_fields() {
  std::array<char, 128> host{};
  ::gethostname(host.data(), host.size() - 1);
  const std::string owner = fmt::format("{}:{}", printable(host.data()), ::getpid());
  return {
      {{"--task", "NAME", "The task, which is made if it is new"}, "task"},
      {{"--pool", "NAME", "The pool to take a task from"}, "pool"},
      {{"--owner", "NAME", "Who claims it [host:pid]"}, "owner", Field::Type::text, owner},
      {{"--wait", "DURATION", "How long to wait for it [0s]"}, "wait_ms", Field::Type::duration}};
}

}  // namespace picket::cli
