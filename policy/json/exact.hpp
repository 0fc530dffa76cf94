#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/result.hpp"
#include "policy/json/pointer.hpp"

namespace picket {

struct JsonTape;

/// A read-only JSON value whose numbers keep their digits: Boost.JSON does the parsing, but its
/// own tree would round them. Copies share the document, and keep it alive.
class ExactJson {
 public:
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

  static constexpr std::size_t max_depth = 512;

  /// Fails on invalid JSON, and on JSON that readers may disagree about: a repeated member, or
  /// nesting beyond `max_depth`. Of the text, the error quotes only such a member's name.
  static Result<ExactJson> parse(std::string_view text);

  /// Whether the document has half of a surrogate pair, as JavaScript writes for a text that was
  /// cut inside an emoji. In a string's content that is three bytes, which are not UTF-8.
  bool has_half_pair() const;

  Kind kind() const;

  /// A string's content, a number's digits, or the word true, false or null.
  std::string_view text() const;

  /// The name under which this value stands in its object.
  std::string_view name() const;

  /// An array's elements or an object's members, in their order.
  std::vector<ExactJson> children() const;
  /// Whether one of those passes the test. It makes no list of them.
  bool has_child(const std::function<bool(const ExactJson&)>& test) const;

  std::optional<ExactJson> member(std::string_view name) const;
  std::optional<ExactJson> at(const JsonPointer& pointer) const;
  /// What one step of a pointer leads to.
  std::optional<ExactJson> child(std::string_view step) const;

  /// A string's content or a number's canonical spelling: what a template may take.
  std::optional<std::string> scalar() const;

  /// Compact JSON, with members in their order and numbers as they were written.
  std::string dump() const;

  /// JSON that is the same for two values exactly if they are equal. An `ignored` member is left
  /// out; an `ignored` array element becomes null, so that its neighbours keep their places.
  std::string canonical(std::span<const JsonPointer> ignored = {}) const;

 private:
  ExactJson(std::shared_ptr<const JsonTape> tape, std::uint32_t index)
      : tape_(std::move(tape)), index_(index) {}

  std::shared_ptr<const JsonTape> tape_;
  std::uint32_t index_;
};

/// Appends `text` as a JSON string that is safe on a terminal; bytes that are not UTF-8 become
/// U+FFFD. These escapes are frozen: through `canonical` and `dump` they are part of the
/// fingerprints and payloads that ledgers hold. A tab is \u0009, where libraries write \t.
/// `keeps_half_pairs` is for the content of an ExactJson string only.
void append_json_string(std::string& out, std::string_view text, bool keeps_half_pairs = false);

}  // namespace picket
