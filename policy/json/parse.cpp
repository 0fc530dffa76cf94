#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "policy/base/text.hpp"
#include "policy/json/json.hpp"
#include "policy/json/tape.hpp"

namespace picket {
namespace {

// The library refuses a number that overflows its floating-point type, so it gets the widest.
using Library = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                     std::uint64_t, long double>;

/// Receives the library's SAX events.
class TapeBuilder {
 public:
  using Kind = Json::Kind;

  explicit TapeBuilder(JsonTape& tape) : tape_(tape) {}

  const std::string& problem() const { return problem_; }

  bool null() { return add(Kind::null, "null"); }
  bool boolean(bool value) { return add(Kind::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return add(Kind::number, std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return add(Kind::number, std::to_string(value)); }
  bool number_float(long double /*rounded*/, const std::string& digits) {
    return add(Kind::number, digits);
  }
  bool string(const std::string& value) { return add(Kind::string, value); }
  static bool binary(const Library::binary_t& /*never in JSON text*/) { return false; }

  bool key(const std::string& name) {
    tape_.characters += name;
    return true;
  }

  bool start_array(std::size_t /*size*/) { return open(Kind::array); }
  bool start_object(std::size_t /*size*/) { return open(Kind::object); }

  bool end_array() {
    close();
    return true;
  }

  bool end_object() {
    const auto members = tape_.members_by_name(close());
    const auto twice = std::ranges::adjacent_find(
        members, {}, [this](JsonTape::Index member) { return tape_.name(member); });
    return twice == members.end() ||
           fail(fmt::format("the member {} is repeated", quote(tape_.name(*twice))));
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const std::exception& /*error*/) {
    return fail(fmt::format("invalid JSON at byte {}", position));
  }

 private:
  template <class Sized>
  static JsonTape::Index size_of(const Sized& sized) {
    return static_cast<JsonTape::Index>(sized.size());
  }

  bool add(Kind kind, std::string_view text) {
    const JsonTape::Index name_start = tape_.nodes.empty() ? 0 : tape_.nodes.back().text_end;
    const JsonTape::Index text_start = size_of(tape_.characters);
    tape_.characters += text;
    tape_.nodes.push_back(
        {kind, name_start, text_start, size_of(tape_.characters), size_of(tape_.nodes) + 1});
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() == Json::max_depth) {
      return fail(fmt::format("JSON nested deeper than {}", Json::max_depth));
    }
    open_.push_back(size_of(tape_.nodes));
    return add(kind, {});
  }

  JsonTape::Index close() {
    const JsonTape::Index container = open_.back();
    open_.pop_back();
    tape_.nodes[container].next = size_of(tape_.nodes);
    return container;
  }

  bool fail(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }

  JsonTape& tape_;
  std::vector<JsonTape::Index> open_;
  std::string problem_;
};

}  // namespace

Result<Json> Json::parse(std::string_view text) {
  if (text.size() >= std::numeric_limits<JsonTape::Index>::max()) {
    return Error{"JSON of 4GiB or more"};
  }
  // The library would take a NUL for the end of the text, and ignore what follows.
  if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos) {
    return Error{fmt::format("invalid JSON at byte {}", nul + 1)};
  }
  auto tape = std::make_shared<JsonTape>();
  tape->characters.reserve(text.size());
  tape->nodes.reserve(16);
  TapeBuilder builder(*tape);
  if (!Library::sax_parse(text.begin(), text.end(), &builder)) {
    return Error{builder.problem()};
  }
  return Json(std::move(tape), 0);
}

}  // namespace picket
