// Conditions, and the parts that they and templates look for.
#include <fmt/core.h>

#include "policy/base/percent.hpp"
#include "policy/base/wildcard.hpp"
#include "policy/routing/answer.hpp"
#include "policy/routing/explanation.hpp"
#include "policy/routing/read.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/fuzz/targets/tools.hpp"

namespace picket::fuzz {
namespace {

/// Keeps, for each length of the text's start, whether the pattern so far matches that.
bool matches_by_model(std::string_view pattern, std::string_view text) {
  std::vector<bool> matches(text.size() + 1);
  matches[0] = true;
  for (const char c : pattern) {
    std::vector<bool> next(text.size() + 1);
    next[0] = c == '*' && matches[0];
    for (std::size_t size = 1; size <= text.size(); ++size) {
      next[size] =
          c == '*' ? matches[size] || next[size - 1] : matches[size - 1] && text[size - 1] == c;
    }
    matches = std::move(next);
  }
  return matches.back();
}

/// Any text reads back from each place that a field can be in.
void check_field(std::string_view name, std::string_view value) {
  const Part part{
      .source = Part::Source::field, .name = "f" + std::string(name), .is_optional = true};
  const std::string encoded =
      fmt::format("x=y&{}={}", percent_encode(part.name), percent_encode(value));
  const Headers form = one_header("Content-Type", form_type);
  const Parts in_form(form, {encoded.size(), encoded});
  require(*in_form.get(part) == value && *in_form.get(part, encoded) == value &&
              *Parts(form).get(part, encoded) == value,
          "a field reads back from a form and from a query");
  require(!in_form.get(part, encoded + 'x'),
          "a field that the body and the query differ in has no value");
}

void check_routing(const Condition& condition, const RequestHead& head, std::string_view body) {
  Routes routes;
  routes.listed.push_back({.path = *PathPattern::parse("/{rest...}"), .when = condition});
  const Reading whole = read_request(head, Body{body.size(), body}, routes, {});
  const Reading early = read_request(head, std::nullopt, routes, {});
  require(std::holds_alternative<NeedsBody>(early.next) ||
              (early.request.place.route == whole.request.place.route &&
               early.next.index() == whole.next.index()),
          "what is decided without the body is decided so with it");
  require(!whole.request.place.gap || std::holds_alternative<Refusal>(whole.next),
          "a request whose route cannot be told is refused");
  require(condition.covers(condition, true), "a condition covers itself");
  require(!explain(head, body, std::nullopt, routes, {}).empty(), "any request is explained");
}

void check_judging(const Condition& condition, const Headers& headers, std::string_view body) {
  const Route route{.outcomes = {{condition, Meaning::not_applied}}};
  const Request request{.place = {.route = &route}};
  Answer answer(request, {.headers = headers});
  for (const std::string_view piece : pieces_of(body)) {
    answer.append(piece);
  }
  const auto holds = condition.holds({Parts(headers, {body.size(), body}), request.place});
  const State told = holds && *holds ? State::not_applied : State::completed;
  require(judge(request, answer).state == (holds ? told : State::unknown),
          "an answer is judged as a whole, however it is cut");
}

}  // namespace

/// Five lines, a part's name, a pattern, a target, a media type and cookies, and then a body.
void check_condition(std::string_view input) {
  const std::string_view name = take_line(input);
  const std::string_view pattern = take_line(input).substr(0, 64);
  RequestHead head{"POST", std::string(take_line(input))};
  head.headers.try_add("Content-Type", take_line(input));
  head.headers.try_add("Cookie", take_line(input));

  const std::string_view text = input.substr(0, 256);
  require(matches_wildcards(pattern, text) == matches_by_model(pattern, text),
          "wildcards agree with a model");
  check_field(name, input);
  if (const auto test = Condition::Test::parse(name, {std::string(pattern)})) {
    const Condition condition{{{.tests = {*test}}}};
    check_routing(condition, head, input);
    if (test->subject.source == Template::Source::part) {
      check_judging(condition, head.headers, input);
    }
  }
}

}  // namespace picket::fuzz
