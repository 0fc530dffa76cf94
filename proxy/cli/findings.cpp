// picket reconcile, and picket findings: a write-up, in Markdown, of the routes that have had
// unknown outcomes.

#include <fmt/core.h>

#include <cstdint>
#include <map>
#include <set>

#include "proxy/cli/api_command.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/cli/output.hpp"

namespace picket::cli {
namespace {

/// Users' text, with nothing in it that Markdown would act on.
std::string escaped_markdown(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    const bool is_markup = std::string_view(R"(\`*_[]<>&~$)").find(c) != std::string_view::npos;
    escaped.append(is_markup ? 1 : 0, '\\').append(1, c);
  }
  return escaped;
}

std::string code_span(std::string_view text) {
  std::string fence = "`";
  while (text.find(fence) != std::string_view::npos) {
    fence += '`';
  }
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", printable(text));
}

std::string ending_of(const Json& finding) {
  const std::string state = text_of(finding, "state");
  if (state == "unknown" || state == "in_flight") {
    return "still unknown";
  }
  const Json& resolution = member_of(finding, "resolution");
  if (!resolution.is_object()) {
    return "settled by a resend or a late answer";
  }
  const bool is_applied = text_of(resolution, "outcome") == "applied";
  return fmt::format("found {} by {}{}", is_applied ? "applied" : "not applied",
                     text_of(resolution, "source") == "probe" ? "a probe" : "an operator",
                     !is_applied && state == "completed" ? ", and sent again" : "");
}

void print_finding(const Json& finding) {
  const std::string key = text_of(finding, "key");
  fmt::print("- {} at {}: {}, {}. Cause: {}. **{}.**\n", code_span(text_of(finding, "operation")),
             escaped_markdown(text_of(finding, "created_at")),
             code_span(text_of(finding, "method") + ' ' + text_of(finding, "path")),
             key.empty() ? "no key" : "key " + code_span(key),
             escaped_markdown(text_of(finding, "cause")), ending_of(finding));
  const Json& resolution = member_of(finding, "resolution");
  if (const std::string note = text_of(resolution, "note"); !note.empty()) {
    const std::string by = text_of(resolution, "by");
    fmt::print("  - Note{}: {}\n", by.empty() ? "" : " by " + code_span(by),
               escaped_markdown(note));
  }
}

void print_route(const std::string& route, const std::vector<Json>& findings) {
  std::set<std::string> schemes;
  std::map<std::string, int> endings;
  for (const Json& finding : findings) {
    schemes.insert(text_of(finding, "key_scheme"));
    ++endings[ending_of(finding)];
  }
  fmt::print("\n## {}\n\n", code_span(route));
  for (const std::string& scheme : schemes) {
    fmt::print("Key scheme: {}\n\n", code_span(scheme));
  }
  fmt::print("Unknown outcomes: {}\n\n| ending | count |\n|---|---|\n", findings.size());
  for (const auto& [ending, count] : endings) {
    fmt::print("| {} | {} |\n", ending, count);
  }
  fmt::print("\n");
  std::ranges::for_each(findings, print_finding);
}

void print_findings(const Json& page) {
  std::map<std::string, std::vector<Json>> by_route;
  for (const Json& finding : page["items"]) {
    by_route[text_of(finding, "route")].push_back(finding);
  }
  fmt::print("# Findings\n\n{}\n", by_route.empty()
                                       ? "No route has had an unknown outcome."
                                       : "The routes on which a write's outcome has been unknown.");
  for (const auto& [route, findings] : by_route) {
    print_route(route, findings);
  }
}

int findings(const Arguments& arguments) {
  const Client client(arguments);
  return client.print(read_list(client, "/v1/findings?", SIZE_MAX), print_findings);
}

int reconcile(const Arguments& arguments) {
  const Client client(arguments);
  return client.print(
      client.call_long("/v1/reconcile", Json::object(), "probing"), [](Json counts) {
        const Json reasons = member_of(counts, "reasons");
        if (!reasons.empty()) {
          counts.erase("reasons");
        }
        print_members(counts);
        if (!reasons.empty()) {
          fmt::print("\n");
          print_table(reasons, std::to_array<std::string_view>({"count", "example", "reason"}));
        }
      });
}

}  // namespace

void add_finding_commands(Commands& commands) {
  commands.push_back({"reconcile", "Probe every unknown operation now", "picket reconcile",
                      with_client_options({}), reconcile});
  commands.push_back({"findings", "Write up each route that has had unknown outcomes",
                      "picket findings > findings.md", with_client_options({}), findings});
}

}  // namespace picket::cli
