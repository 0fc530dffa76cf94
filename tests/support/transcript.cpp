#include "tests/support/transcript.hpp"

#include <gtest/gtest.h>

#include <exception>
#include <utility>

#include "policy/base/text.hpp"
#include "policy/base/units.hpp"
#include "tests/support/results.hpp"
#include "tests/support/transcript_verbs.hpp"

namespace picket::test {

namespace transcript {
namespace {

Words words_in(std::string_view command) {
  Words words;
  while (!(command = trim(command)).empty()) {
    const std::size_t end = command.find_first_of(" ='");
    std::string name;
    if (end != std::string_view::npos && command[end] == '=' &&
        is_http_token(command.substr(0, end))) {
      name = command.substr(0, end);
      command.remove_prefix(end + 1);
    }
    const auto [word, rest] =
        command.starts_with('\'') ? cut(command.substr(1), '\'') : cut(command, ' ');
    command = rest;
    if (name.empty()) {
      words.plain.emplace_back(word);
    } else {
      words.options.emplace(name, word);
    }
  }
  return words;
}

Verb verb_named(std::string_view name) {
  for (const auto table :
       {http_verbs, operator_verbs, local_verbs, task_verbs, operation_verbs, verbs}) {
    if (const auto found = table().find(name); found != table().end()) {
      return found->second;
    }
  }
  return nullptr;
}

std::string run_line(Scene& scene, std::string_view command) try {
  Words words = words_in(command);
  const std::string name = words.next();
  const Verb verb = verb_named(name);
  if (verb == nullptr) {
    return "(no such verb)";
  }
  const std::string result = verb(scene, words);
  return words.plain.empty() && words.options.empty() ? result : "(words are left over)";
} catch (const std::exception& error) {
  return std::string("(") + error.what() + ")";
}

}  // namespace

std::string Words::next() {
  if (plain.empty()) {
    return "";
  }
  std::string word = std::move(plain.front());
  plain.pop_front();
  return word;
}

std::optional<std::string> Words::option(const std::string& name) {
  auto found = options.extract(name);
  return found ? std::optional(std::move(found.mapped())) : std::nullopt;
}

std::optional<Duration> Words::duration(const std::string& name) {
  const auto text = option(name);
  if (!text) {
    return std::nullopt;
  }
  return *text == "never" ? forever : must(parse_duration(*text));
}

}  // namespace transcript

void expect_transcript(std::string_view script, std::source_location call) {
  transcript::Scene scene;
  int line_number = static_cast<int>(call.line()) - 1;
  for (const std::string_view whole_line : split(script, '\n')) {
    ++line_number;
    const std::string_view line = trim(cut(whole_line, '#').first);
    if (line.empty()) {
      continue;
    }
    const std::size_t arrow = line.find("->");
    const std::string_view command = trim(line.substr(0, arrow));
    const std::string_view expected =
        arrow == std::string_view::npos ? "ok" : trim(line.substr(arrow + 2));
    if (const std::string result = transcript::run_line(scene, command); result != expected) {
      ADD_FAILURE_AT(call.file_name(), line_number)
          << command << "\n  expected: " << expected << "\n    actual: " << result;
      return;
    }
  }
}

}  // namespace picket::test
