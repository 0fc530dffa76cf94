// How verbs read their words, and word their results.

#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <variant>

#include "policy/base/spelling.hpp"
#include "policy/base/text.hpp"
#include "policy/base/units.hpp"
#include "tests/support/results.hpp"
#include "tests/support/tables.hpp"
#include "tests/support/transcript_verbs.hpp"

namespace picket::test::transcript {

// Reading words. A call is an operator's, unless `as` names a secret.

inline const Caller& caller_of(Scene& scene, Words& words) {
  return scene.secrets.at(words.option("as").value_or(""));
}

template <class Enum>
Enum word_of(const std::string& text) {
  const auto value = parse_word<Enum>(text);
  return value ? *value : throw std::runtime_error("no such word: " + text);
}

inline Token next_token(Words& words) { return Token{std::stoll(words.next())}; }

inline Operation next_operation(Scene& scene, Words& words) {
  return scene.ledger.operations.at(parse_operation_id(words.next()).value_or(OperationId::none));
}

/// STATUS [BODY] [coding=], or "silence".
inline Result<Response> next_answer(Words& words) {
  const std::string status = words.next();
  if (status == "silence") {
    return Error{"no answer"};
  }
  Response answer =
      make_response(static_cast<unsigned>(std::stoul(status)), "application/json", words.next());
  if (const auto coding = words.option("coding")) {
    answer.head.headers.add("Content-Encoding", *coding);
  }
  return answer;
}

// Wording results.

/// Adds name=value, if there is a value.
inline void add_fact(std::string& text, std::string_view name, std::string_view value) {
  if (!value.empty()) {
    add_word(text, fmt::format("{}={}", name, value));
  }
}

inline std::string words_for(const Refusal& refusal) {
  std::string text = code_of(refusal);
  const Json members = refusal.members ? *refusal.members : Json::object();
  for (const auto& member : members.items()) {
    add_fact(text, member.key(), unquoted(dump(member.value())));
  }
  return text;
}

inline std::string words_for(const Wait& wait, Time now) {
  const std::string span = wait.until == never ? "" : " " + format_duration(wait.until - now);
  return fmt::format("waits{}, else {}", span, words_for(wait.otherwise));
}

/// Applies a ruling, and words its decision. `if_granted` words one that is no refusal or wait.
template <class T>
std::string carry_out(Scene& scene, const Ruling<T>& ruling, const auto& if_granted) {
  scene.ledger.apply(ruling.changes);
  if (const auto* const refusal = std::get_if<Refusal>(&ruling.decision)) {
    return words_for(*refusal);
  }
  if (const auto* const wait = std::get_if<Wait>(&ruling.decision)) {
    return words_for(*wait, scene.ledger.context.now);
  }
  return if_granted(std::get<T>(ruling.decision));
}

inline std::string carry_out(Scene& scene, const Ruling<Done>& ruling) {
  return carry_out(scene, ruling, [](Done /*nothing*/) { return "ok"; });
}

inline std::string carry_out(Scene& scene, const Ruling<bool>& ruling) {
  return carry_out(scene, ruling, [](bool is_new) { return is_new ? "ok" : "no change"; });
}

}  // namespace picket::test::transcript
