#include "policy/routing/condition.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "policy/base/text.hpp"
#include "policy/base/wildcard.hpp"
#include "policy/routing/route.hpp"

namespace picket {
namespace {

using Truth = Result<bool, Gap>;
using Test = Condition::Test;

constexpr std::string_view large_body = "body:large";

bool declares_large_body(const Headers& headers) {
  const auto length = parse_decimal(headers.get("Content-Length").value_or(""));
  return length && *length > Body::max_visible;
}

bool matches_text(const Test& test, std::string_view text) {
  return std::ranges::any_of(
      test.patterns, [&](const std::string& pattern) { return matches_wildcards(pattern, text); });
}

bool matches_missing(const Test& test) {
  return test.subject.part.is_optional && matches_text(test, "");
}

bool matches_json(const Test& test, const ExactJson& value) {
  using enum ExactJson::Kind;
  if (value.kind() == null) {
    return matches_missing(test);
  }
  if (value.kind() == array || value.kind() == object) {
    return std::ranges::count(test.patterns, "*") > 0 &&
           (value.kind() == object || value.child("0"));
  }
  return matches_text(test, value.text()) ||
         (value.kind() == number && matches_text(test, value.scalar().value_or("")));
}

/// It comes to each value once at most, and no deeper than ExactJson::max_depth.
bool matches_below(const Test& test, const ExactJson& value, std::span<const std::string> steps) {
  if (steps.empty()) {
    return matches_json(test, value);
  }
  if (steps.front() == "*") {
    return value.has_child(
        [&](const ExactJson& each) { return matches_below(test, each, steps.subspan(1)); });
  }
  const auto child = value.child(steps.front());
  return child ? matches_below(test, *child, steps.subspan(1)) : matches_missing(test);
}

Truth matches_part(const Test& test, const Parts& message, std::string_view query) {
  const Part& part = test.subject.part;
  // Whatever type a body claims to have, the upstream may read it as JSON.
  if (part.is_in_body() &&
      (part.source != Part::Source::form || message.is_form() || message.has_doubtful_type())) {
    if (message.body().is_awaited) {
      return Gap{Gap::Kind::awaited, "the body has not been read"};
    }
    const auto text = message.text();
    if (!text || part.source == Part::Source::body) {
      return text ? Truth(matches_text(test, *text)) : text.error();
    }
  }
  const auto found = message.find(part, query);
  if (!found) {
    return found.error().is_absence() ? Truth(matches_missing(test)) : found.error();
  }
  if (const auto* const json = std::get_if<ExactJson>(&*found)) {
    return part.pointer ? matches_below(test, *json, part.pointer->steps)
                        : matches_json(test, *json);
  }
  return matches_text(test, std::get<std::string>(*found));
}

/// `decisive` as soon as one of the items is. Else the gravest gap, if there is one.
template <class Items, class Judge>
Truth decide(const Items& items, bool decisive, Judge judge) {
  std::optional<Gap> gap;
  for (const auto& item : items) {
    Truth truth = judge(item);
    if (truth && *truth == decisive) {
      return decisive;
    }
    if (!truth && (!gap || truth.error().kind > gap->kind)) {
      gap = std::move(truth.error());
    }
  }
  return gap ? Truth(std::move(*gap)) : Truth(!decisive);
}

bool is_implied(const Test& wide, const Condition::Table& narrow, bool shares_captures) {
  // A star in the narrower pattern can be matched only by a star.
  const auto is_within = [&](const std::string& pattern) {
    return pattern == "*" ? std::ranges::count(wide.patterns, "*") > 0
                          : matches_text(wide, pattern);
  };
  return (shares_captures || wide.subject.source != Template::Source::capture) &&
         std::ranges::any_of(narrow.tests, [&](const Test& test) {
           return (test.name == wide.name || (test.subject.uses_header(test.subject.part.name) &&
                                              iequals(test.name, wide.name))) &&
                  std::ranges::all_of(test.patterns, is_within);
         });
}

}  // namespace

Result<Test> Test::parse(std::string_view name, std::vector<std::string> patterns) {
  if (name == large_body && patterns != std::vector<std::string>{"true"}) {
    return Error{"can only be true"};
  }
  auto subject = name == "body"
                     ? Template::Piece{Template::Source::part, "", {Part::Source::body}}
                     : Template::Piece::parse(name == large_body ? "header:Content-Length" : name);
  if (!subject) {
    return subject.error();
  }
  if (!subject->has_value() || name == "fence") {
    return Error{
        "is none of a capture's name, path, body, header:Name, query:name, json:/pointer, "
        "form:name, field:name, cookie:name, body:large and a protocol's parts"};
  }
  return Test{std::string(name), std::move(known(*subject)), std::move(patterns)};
}

Truth Test::holds(const Template::Input& message) const {
  if (name == large_body) {
    return declares_large_body(message.request.headers());
  }
  if (subject.source == Template::Source::part) {
    return matches_part(*this, message.request, message.place.target.query());
  }
  const auto text = Template::value_of(subject, message);
  return text && matches_text(*this, *text);
}

bool Test::takes_any_element() const {
  return subject.part.pointer && std::ranges::count(subject.part.pointer->steps, "*") > 0;
}

Truth Condition::holds(const Template::Input& message, unsigned status) const {
  return decide(tables, true, [&](const Table& table) -> Truth {
    if (!table.statuses.entries.empty() && table.statuses.match(status) == StatusSet::Match::none) {
      return false;
    }
    return decide(table.tests, false, [&](const Test& test) { return test.holds(message); });
  });
}

bool Condition::covers(const Condition& other, bool shares_captures) const {
  return std::ranges::all_of(other.tables, [&](const Table& narrow) {
    return std::ranges::any_of(tables, [&](const Table& wide) {
      return std::ranges::all_of(
          wide.tests, [&](const Test& test) { return is_implied(test, narrow, shares_captures); });
    });
  });
}

bool Condition::uses_header(std::string_view name) const {
  return std::ranges::any_of(tables, [&](const Table& table) {
    return std::ranges::any_of(table.tests,
                               [&](const Test& test) { return test.subject.uses_header(name); });
  });
}

std::uint64_t Condition::mark() const {
  Hasher hasher;
  for (const Table& table : tables) {
    hasher.field(std::to_string(table.tests.size()));
    for (const Test& test : table.tests) {
      hasher.field(test.name).field(std::to_string(test.patterns.size()));
      for (const std::string& pattern : test.patterns) {
        hasher.field(pattern);
      }
    }
  }
  return static_cast<std::uint64_t>(hasher.finish().brief());
}

}  // namespace picket
