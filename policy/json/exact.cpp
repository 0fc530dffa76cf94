#include "policy/json/exact.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/base/text.hpp"
#include "policy/json/number.hpp"
#include "policy/json/tape.hpp"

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

/// Appends the character that starts `text`, and returns how many bytes it had.
std::size_t append_special(std::string& out, std::string_view text, bool keeps_half_pairs) {
  const std::size_t length = utf8_length(text);
  const std::string_view character = text.substr(0, length);
  if (length == 0 && keeps_half_pairs) {
    out += fmt::format("\\ud{:03x}", (text[1] & 0x3f) << 6 | (text[2] & 0x3f));
    return 3;
  }
  if (length == 0) {
    out += "\\ufffd";
    return 1;
  }
  if (character == "\"" || character == "\\") {
    out.append(1, '\\').append(character);
  } else if (character == "\n") {
    out += "\\n";
  } else if (has_control(character)) {
    // A control character's last byte in UTF-8 is its code point.
    out += fmt::format("\\u{:04x}", static_cast<unsigned char>(character.back()));
  } else {
    out += character;
  }
  return length;
}

/// Writes a value out again. Its recursion is bounded by ExactJson::max_depth.
struct Printer {
  const JsonTape& tape;
  bool is_canonical = false;
  std::vector<Index> ignored;
  std::string out;

  bool is_ignored(Index index) const { return std::ranges::count(ignored, index) > 0; }

  void print(Index index) {
    const Kind kind = tape.nodes[index].kind;
    if (is_ignored(index)) {
      out += "null";
    } else if (kind == Kind::array || kind == Kind::object) {
      print_children(index, kind == Kind::object);
    } else if (kind == Kind::string) {
      append_json_string(out, tape.text(index), true);
    } else if (kind == Kind::number && is_canonical) {
      out += canonical_number(tape.text(index));
    } else {
      out += tape.text(index);
    }
  }

  void print_children(Index parent, bool is_object) {
    out += is_object ? '{' : '[';
    const std::size_t start = out.size();
    const auto print_child = [&](Index child) {
      if (is_object && is_ignored(child)) {
        return;
      }
      if (out.size() > start) {
        out += ',';
      }
      if (is_object) {
        append_json_string(out, tape.name(child), true);
        out += ':';
      }
      print(child);
    };
    if (is_object && is_canonical) {
      std::ranges::for_each(tape.members_by_name(parent), print_child);
    } else {
      for (Index child = parent + 1; child < tape.nodes[parent].next;
           child = tape.nodes[child].next) {
        print_child(child);
      }
    }
    out += is_object ? '}' : ']';
  }
};

}  // namespace

void append_json_string(std::string& out, std::string_view text, bool keeps_half_pairs) {
  out += '"';
  while (!text.empty()) {
    const std::size_t plain = count_plain(text);
    out.append(text.data(), plain);
    text.remove_prefix(plain > 0 ? plain : append_special(out, text, keeps_half_pairs));
  }
  out += '"';
}

bool ExactJson::has_half_pair() const { return tape_->has_half_pair; }
Kind ExactJson::kind() const { return tape_->nodes[index_].kind; }
std::string_view ExactJson::text() const { return tape_->text(index_); }
std::string_view ExactJson::name() const { return tape_->name(index_); }

std::vector<ExactJson> ExactJson::children() const {
  std::vector<ExactJson> values;
  for (const Index each : tape_->children(index_)) {
    values.push_back(ExactJson(tape_, each));
  }
  return values;
}

bool ExactJson::has_child(const std::function<bool(const ExactJson&)>& test) const {
  const auto& nodes = tape_->nodes;
  for (ExactJson each(tape_, index_ + 1); each.index_ < nodes[index_].next;
       each.index_ = nodes[each.index_].next) {
    if (test(each)) {
      return true;
    }
  }
  return false;
}

std::optional<ExactJson> ExactJson::child(std::string_view step) const {
  const auto found = step_into(*tape_, index_, step);
  return found ? std::optional(ExactJson(tape_, *found)) : std::nullopt;
}

std::optional<ExactJson> ExactJson::member(std::string_view name) const {
  return kind() == Kind::object ? child(name) : std::nullopt;
}

std::optional<ExactJson> ExactJson::at(const JsonPointer& pointer) const {
  Index index = index_;
  for (const std::string& step : pointer.steps) {
    const auto next = step_into(*tape_, index, step);
    if (!next) {
      return std::nullopt;
    }
    index = *next;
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
  return std::move(printer.out);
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
  return std::move(printer.out);
}

}  // namespace picket
