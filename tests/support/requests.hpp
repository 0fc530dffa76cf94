#pragma once

#include <string_view>

#include "policy/base/text.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/read.hpp"
#include "tests/support/results.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {

/// Reads lines of "Name: value", parted by \n.
inline Headers headers_of(std::string_view lines) {
  Headers headers;
  for (const std::string_view line : split(lines, '\n')) {
    if (const auto [name, value] = cut(line, ':'); !name.empty()) {
      headers.add(name, trim(value));
    }
  }
  return headers;
}

/// A request, short enough for a row of a table.
struct Sample {
  std::string_view method = "POST";
  std::string_view target = "/orders/7";
  std::string_view headers;
  std::string_view body;
};

inline constexpr std::string_view json_body = "Content-Type: application/json";
inline constexpr std::string_view form_body = "Content-Type: application/x-www-form-urlencoded";

inline RequestHead head_of(const Sample& sample) {
  return {.method = std::string(sample.method),
          .target = std::string(sample.target),
          .headers = headers_of(sample.headers)};
}

/// As the gateway gives it to the rules: one that is too large to look into has only its digest.
inline Body body_of(const Sample& sample) {
  Body body{sample.body.size(), sample.body};
  if (body.size > Body::max_visible) {
    const auto hasher = make_body_hasher(headers_of(sample.headers));
    hasher->append(std::exchange(body.bytes, ""));
    body.digest = hasher->finish();
  }
  return body;
}

/// `routes` must outlive the result.
inline Reading reading_of(const Sample& sample, const Routes& routes) {
  return read_request(head_of(sample), body_of(sample), routes, {});
}

inline Checked<Intent> intent_of(const Reading& reading) {
  const auto* const refusal = std::get_if<Refusal>(&reading.next);
  return refusal != nullptr ? Checked<Intent>(*refusal) : reading.intent;
}

/// "passes", a refusal's code, or what the ledger is asked: "write fence=f token=34 key=k".
inline std::string words_for(const Reading& reading) {
  const Checked<Intent> intent = intent_of(reading);
  if (!intent || !intent->needs_ledger()) {
    return intent ? "passes" : code_of(intent);
  }
  std::string words = intent->is_operation() ? "write" : "read";
  for (const Guard& guard : intent->guards) {
    add_word(words, (guard.needs_claim ? "claim=" : "fence=") + guard.fence.text);
  }
  if (intent->token != Token::none) {
    add_word(words, "token=" + std::to_string(number(intent->token)));
  }
  if (intent->key) {
    add_word(words, "key=" + intent->key->text);
  }
  return words;
}

/// What is stored of the request if it comes with the key "k".
inline Intent keyed_intent_of(Sample sample, const Routes& routes) {
  const std::string headers = "Idempotency-Key: k\n" + std::string(sample.headers);
  sample.headers = headers;
  return must(intent_of(reading_of(sample, routes)));
}

inline Route route_for(std::string_view protocol) {
  Route route{.protocol = must(find_protocol(protocol))};
  route.protocol->set_defaults(route);
  return route;
}

inline PathPattern pattern_of(std::string_view text) { return must(PathPattern::parse(text)); }
inline Template template_of(std::string_view text) { return must(Template::parse(text)); }

/// A `when`, written in JSON.
inline Condition condition_of(std::string_view text) {
  const auto one_or_more = [](const ExactJson& value) {
    return value.kind() == ExactJson::Kind::array ? value.children() : std::vector{value};
  };
  Condition condition;
  for (const ExactJson& members : one_or_more(must(ExactJson::parse(text)))) {
    Condition::Table& table = condition.tables.emplace_back();
    for (const ExactJson& member : members.children()) {
      std::vector<std::string> patterns;
      for (const ExactJson& pattern : one_or_more(member)) {
        patterns.emplace_back(pattern.text());
      }
      if (member.name() == "status") {
        table.statuses.entries = {static_cast<unsigned>(std::stoul(patterns.at(0)))};
      } else {
        table.tests.push_back(must(Condition::Test::parse(member.name(), patterns)));
      }
    }
  }
  return condition;
}

/// Routes in which `route` serves /orders/{id}.
inline Routes orders_route(Route route = {}) {
  route.path = pattern_of("/orders/{id}");
  return {.listed = {std::move(route)}};
}

}  // namespace picket::test
