#include "policy/json/exact.hpp"

#include "policy/base/text.hpp"
#include "policy/json/number.hpp"
#include "policy/json/tape.hpp"
#include "policy/json/writer.hpp"

namespace picket {
namespace {

using Index = JsonTape::Index;
using Kind = ExactJson::Kind;

std::optional<Index> step_into(const JsonTape& tape, Index parent, std::string_view step) {
  const Kind kind = tape.nodes[parent].kind;
  const bool has_leading_zero = step.size() > 1 && step.front() == '0';
  const auto wanted = has_leading_zero ? std::nullopt : parse_decimal(step);
  std::uint64_t position = 0;
  for (Index child = parent + 1; child < tape.nodes[parent].next; child = tape.nodes[child].next) {
    if (kind == Kind::object ? tape.name(child) == step : position++ == wanted) {
      return child;
    }
  }
  return std::nullopt;
}

/// Writes a value out again. Its recursion is bounded by ExactJson::max_depth.
struct Printer {
  const JsonTape& tape;
  bool is_canonical = false;
  std::vector<Index> ignored;
  JsonWriter out;

  bool is_ignored(Index index) const { return std::ranges::count(ignored, index) > 0; }

  void print(Index index) {
    if (is_ignored(index)) {
      out.null();
      return;
    }
    const std::string_view text = tape.text(index);
    switch (tape.nodes[index].kind) {
      case Kind::null:
      case Kind::boolean:
        out.raw(text);
        break;
      case Kind::number:
        out.raw(is_canonical ? canonical_number(text) : std::string(text));
        break;
      case Kind::string:
        out.value(text);
        break;
      case Kind::array:
        out.begin_array();
        for (const Index element : tape.children(index)) {
          print(element);
        }
        out.end_array();
        break;
      case Kind::object:
        print_object(index);
        break;
    }
  }

  void print_object(Index object) {
    out.begin_object();
    for (const Index member : is_canonical ? tape.members_by_name(object) : tape.children(object)) {
      if (!is_ignored(member)) {
        out.key(tape.name(member));
        print(member);
      }
    }
    out.end_object();
  }
};

}  // namespace

Kind ExactJson::kind() const { return tape_->nodes[index_].kind; }
std::string_view ExactJson::text() const { return tape_->text(index_); }
std::string_view ExactJson::name() const { return tape_->name(index_); }

std::vector<ExactJson> ExactJson::children() const {
  std::vector<ExactJson> values;
  for (const Index child : tape_->children(index_)) {
    values.push_back(ExactJson(tape_, child));
  }
  return values;
}

std::optional<ExactJson> ExactJson::member(std::string_view name) const {
  const auto found = kind() == Kind::object ? step_into(*tape_, index_, name) : std::nullopt;
  return found ? std::optional(ExactJson(tape_, *found)) : std::nullopt;
}

std::optional<ExactJson> ExactJson::at(const JsonPointer& pointer) const {
  Index index = index_;
  for (const std::string& step : pointer.steps) {
    const auto child = step_into(*tape_, index, step);
    if (!child) {
      return std::nullopt;
    }
    index = *child;
  }
  return ExactJson(tape_, index);
}

std::optional<std::string> ExactJson::scalar() const {
  if (kind() == Kind::number) {
    return canonical_number(text());
  }
  return kind() == Kind::string ? std::optional(std::string(text())) : std::nullopt;
}

std::string ExactJson::dump() const {
  Printer printer{.tape = *tape_};
  printer.print(index_);
  return printer.out.take();
}

std::string ExactJson::canonical(std::span<const JsonPointer> ignored) const {
  Printer printer{.tape = *tape_, .is_canonical = true};
  printer.out.reserve(index_ == 0 ? tape_->characters.size() + 6 * tape_->nodes.size() : 0);
  for (const JsonPointer& pointer : ignored) {
    if (const auto value = at(pointer)) {
      printer.ignored.push_back(value->index_);
    }
  }
  printer.print(index_);
  return printer.out.take();
}

}  // namespace picket
