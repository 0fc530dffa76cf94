#include <fmt/core.h>

#include <boost/json/basic_parser_impl.hpp>
#include <limits>

#include "policy/base/text.hpp"
#include "policy/json/exact.hpp"
#include "policy/json/flaws.hpp"
#include "policy/json/tape.hpp"

namespace picket {
namespace {

using Failure = boost::system::error_code;
using Text = boost::json::string_view;

/// Receives the library's events. A name, a string or a number can come in parts.
class TapeBuilder {
 public:
  using Kind = ExactJson::Kind;

  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  explicit TapeBuilder(JsonTape& tape) : tape_(tape) {}

  const std::optional<std::string>& repeated_name() const { return repeated_name_; }

  // NOLINTBEGIN(readability-named-parameter)
  static bool on_document_begin(Failure&) { return true; }
  static bool on_document_end(Failure&) { return true; }
  static bool on_comment_part(Text, Failure&) { return false; }
  static bool on_comment(Text, Failure&) { return false; }

  bool on_null(Failure&) { return add(Kind::null, "null"); }
  bool on_bool(bool value, Failure&) { return add(Kind::boolean, value ? "true" : "false"); }

  bool on_number_part(Text digits, Failure&) { return append(digits); }
  bool on_int64(std::int64_t, Text digits, Failure&) { return add(Kind::number, digits); }
  bool on_uint64(std::uint64_t, Text digits, Failure&) { return add(Kind::number, digits); }
  bool on_double(double, Text digits, Failure&) { return add(Kind::number, digits); }

  bool on_string_part(Text part, std::size_t, Failure&) { return append(part); }
  bool on_string(Text part, std::size_t, Failure&) { return add(Kind::string, part); }

  bool on_key_part(Text part, std::size_t, Failure&) { return append(part); }
  bool on_key(Text part, std::size_t, Failure&) {
    append(part);
    text_start_ = size_of(tape_.characters);
    return true;
  }

  bool on_array_begin(Failure&) { return open(Kind::array); }
  bool on_object_begin(Failure&) { return open(Kind::object); }

  bool on_array_end(std::size_t, Failure&) {
    close();
    return true;
  }

  bool on_object_end(std::size_t, Failure& failure) {
    const auto members = tape_.members_by_name(close());
    const auto twice = std::ranges::adjacent_find(
        members, {}, [this](JsonTape::Index member) { return tape_.name(member); });
    if (twice != members.end()) {
      repeated_name_ = tape_.name(*twice);
      failure = boost::json::error::syntax;
    }
    return !repeated_name_;
  }
  // NOLINTEND(readability-named-parameter)

 private:
  template <class Sized>
  static JsonTape::Index size_of(const Sized& sized) {
    return static_cast<JsonTape::Index>(sized.size());
  }

  bool append(Text part) {
    tape_.characters.append(part.data(), part.size());
    return true;
  }

  bool add(Kind kind, Text last_part) {
    append(last_part);
    const JsonTape::Index end = size_of(tape_.characters);
    tape_.nodes.push_back({kind, std::exchange(text_start_, end), end, size_of(tape_.nodes) + 1});
    return true;
  }

  bool open(Kind kind) {
    open_.push_back(size_of(tape_.nodes));
    return add(kind, "");
  }

  JsonTape::Index close() {
    const JsonTape::Index container = open_.back();
    open_.pop_back();
    tape_.nodes[container].next = size_of(tape_.nodes);
    return container;
  }

  JsonTape& tape_;
  JsonTape::Index text_start_ = 0;
  std::vector<JsonTape::Index> open_;
  std::optional<std::string> repeated_name_;
};

Result<std::shared_ptr<JsonTape>> read_tape(std::string_view text, bool has_half_pair) {
  auto tape = std::make_shared<JsonTape>();
  tape->has_half_pair = has_half_pair;
  tape->characters.reserve(text.size());
  // A long tape that grew would be in memory two or three times over.
  constexpr std::size_t longest_growing = 65'536;
  const auto may_precede_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  tape->nodes.reserve(
      text.size() <= longest_growing
          ? 16
          : 1 + static_cast<std::size_t>(std::ranges::count_if(text, may_precede_value)));

  boost::json::parse_options options;
  options.max_depth = ExactJson::max_depth;
  options.allow_invalid_utf8 = has_half_pair;
  boost::json::basic_parser<TapeBuilder> parser(options, *tape);
  // RFC 8259 lets a reader ignore a byte order mark, and Windows tools write one.
  std::size_t read = text.starts_with("\xef\xbb\xbf") ? 3 : 0;
  Failure failure;
  read += parser.write_some(false, text.data() + read, text.size() - read, failure);

  if (const auto& name = parser.handler().repeated_name()) {
    return Error{fmt::format("the member {} is repeated", quote(*name))};
  }
  if (failure == boost::json::error::too_deep) {
    return Error{fmt::format("JSON nested deeper than {}", ExactJson::max_depth)};
  }
  if (failure || read < text.size()) {
    return Error{has_half_pair || is_utf8(text) || text.find('\0') < 4
                     ? describe_flaw(text, read)
                     : "invalid JSON: it is not UTF-8"};
  }
  return tape;
}

}  // namespace

Result<ExactJson> ExactJson::parse(std::string_view text) {
  if (text.size() >= std::numeric_limits<JsonTape::Index>::max()) {
    return Error{"JSON of 4GiB or more"};
  }
  auto tape = read_tape(text, false);
  // RFC 8259's grammar allows half a pair, but this version of the library does not.
  if (!tape && is_utf8(text)) {
    if (const std::string unescaped = unescape_half_pairs(text); unescaped.size() < text.size()) {
      tape = read_tape(unescaped, true);
    }
  }
  if (!tape) {
    return tape.error();
  }
  return ExactJson(std::move(*tape), 0);
}

}  // namespace picket
