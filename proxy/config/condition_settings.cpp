#include <fmt/core.h>

#include <span>

#include "proxy/config/route_settings.hpp"

namespace picket::config {
namespace {

/// A list's elements, or else the one value.
std::span<const Field> one_or_more(const Field& field) {
  if (field.kind != Field::Kind::array) {
    return {&field, 1};
  }
  if (field.elements().empty()) {
    field.fail("an empty list would never match");
  }
  return field.elements();
}

std::string read_pattern(const Field& field) {
  if (field.kind == Field::Kind::integer) {
    return std::to_string(field.number);
  }
  if (field.kind == Field::Kind::boolean) {
    return field.boolean() ? "true" : "false";
  }
  if (field.kind != Field::Kind::string && field.kind != Field::Kind::fraction) {
    field.fail("must be a string, a number, true, false, or a list of those");
  }
  return field.string;
}

Condition::Test read_test(const Field& field) {
  std::vector<std::string> patterns;
  for (const Field& each : one_or_more(field)) {
    patterns.push_back(read_pattern(each));
    if (!each.spelling.empty() && each.spelling != patterns.back()) {
      patterns.push_back(each.spelling);
    }
  }
  return field.accept(Condition::Test::parse(field.name, std::move(patterns)));
}

void add_request_test(const Route& route, const Field& field, Condition::Table& table) {
  const Condition::Test& test = table.tests.emplace_back(read_test(field));
  if (test.subject.source == Template::Source::capture && !route.captures(test.subject.argument)) {
    field.fail(
        field.name == "status"
            ? "a request has none; it belongs in the when of a [[route.outcome]]"
            : fmt::format("the path {0} captures no {{{1}}}; for a field, write \"field:{1}\"",
                          quote(route.path.text()), test.subject.argument));
  }
  if (field.name == "body" && route.path.captures("body")) {
    field.fail("is the request's body, so the path's capture needs another name");
  }
  if (route.only_reads && test.takes_any_element()) {
    field.fail("a read route cannot be chosen by the step *, as another element might write");
  }
}

void add_answer_test(const Route& /*route*/, const Field& field, Condition::Table& table) {
  if (field.name == "status") {
    for (const Field& each : one_or_more(field)) {
      table.statuses.entries.push_back(read_status(each));
    }
    return;
  }
  Template::Piece& subject = table.tests.emplace_back(read_test(field)).subject;
  Part::Source& source = subject.part.source;
  if (subject.source != Template::Source::part || source == Part::Source::query ||
      source == Part::Source::protocol) {
    field.fail(
        "is no part of an answer, which has status, body, header:Name, json:/pointer, form:name, "
        "field:name and cookie:name");
  }
  source = source == Part::Source::cookie ? Part::Source::set_cookie : source;
}

template <class Add>
Condition read_condition(const Route& route, const Field& field, Add add) {
  Condition condition;
  for (const Field& each : one_or_more(field)) {
    each.expect(Field::Kind::table,
                R"(must be a table, like { "query:op" = "list" }, or a list of tables)");
    Condition::Table& table = condition.tables.emplace_back();
    for (const Field& member : each.members()) {
      add(route, member, table);
    }
  }
  return condition;
}

}  // namespace

void read_when(Route& route, const Field& field) {
  route.when = read_condition(route, field, add_request_test);
}

void read_outcomes(Route& route, const Field& list) {
  for (const Field& table : list.elements()) {
    table.allow_only({"when", "is"});
    route.outcomes.push_back({read_condition(route, table.require("when"), add_answer_test),
                              table.require("is").word<Meaning>()});
  }
}

}  // namespace picket::config
