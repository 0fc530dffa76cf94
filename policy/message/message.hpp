#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/bytes.hpp"
#include "policy/base/text.hpp"

namespace picket {

/// Whether `value` can stand in a header without changing the meaning of the message around it.
bool is_header_value(std::string_view value);

/// Header fields in their order and spelling. Names match in any letter case. Views into the fields
/// last until the next change.
class Headers {
 public:
  struct Field {
    std::string_view name;
    std::string_view value;

    bool operator==(const Field&) const = default;
  };

  /// Copies a head that a strict parser is about to read.
  void start_with(std::string_view head);
  /// Adds a field that the parser has found in it. One that is spaced as usual stays where it is.
  [[gnu::always_inline]] void add_found(std::string_view head, Field found) {
    const auto [name, value] = found;
    if (value.data() == name.data() + name.size() + 2 && *(value.data() - 1) == ' ' &&
        *(value.data() + value.size()) == '\r') {
      add_line(static_cast<std::size_t>(name.data() - head.data()), found);
    } else {
      add(name, value);
    }
  }

  /// Aborts on a line break: text from outside is checked with is_header_value first.
  void add(std::string_view name, std::string_view value);
  /// Adds it only if is_header_value allows it.
  bool try_add(std::string_view name, std::string_view value);
  /// For a value that is known to be fit: a literal, a number, or that of another field.
  [[gnu::always_inline]] void add_trusted(std::string_view name, std::string_view value) {
    add_line(text_.size(), {name, value});
    text_.append(name, ": ", value, "\r\n");
  }
  void set(std::string_view name, std::string_view value);
  /// Adds all of `other`'s fields but those called `name`.
  void add_all_but(std::string_view name, const Headers& other);

  [[gnu::always_inline]] void remove(std::string_view name) {
    if (may_have(name)) {
      erase(name);
    }
  }
  /// Gives one field another value, and leaves it in its place.
  void replace(std::size_t index, const std::string& value);

  /// The first value.
  [[gnu::always_inline]] std::optional<std::string_view> get(std::string_view name) const {
    const Line* const line = may_have(name) ? find(name) : nullptr;
    return line != nullptr ? std::optional(field(*line).value) : std::nullopt;
  }
  /// Nothing if it is repeated.
  [[gnu::always_inline]] std::optional<std::string_view> only(std::string_view name) const {
    return repeats(name) ? std::nullopt : get(name);
  }
  [[gnu::always_inline]] bool has(std::string_view name) const { return get(name).has_value(); }
  [[gnu::always_inline]] bool repeats(std::string_view name) const {
    return (repeated_bits_ & bit_of(name)) != 0 && find_all(name).size() > 1;
  }
  [[gnu::always_inline]] std::vector<std::string_view> values(std::string_view name) const {
    return may_have(name) ? find_all(name) : std::vector<std::string_view>();
  }

  /// The elements of a comma-separated field, from all of its lines.
  [[gnu::always_inline]] std::vector<std::string_view> list(std::string_view name) const {
    return may_have(name) ? elements(name) : std::vector<std::string_view>();
  }
  /// In lower case, sorted, and each once.
  std::vector<std::string> names_where(bool (*test)(std::string_view name)) const;

  [[gnu::always_inline]] bool lists(std::string_view name, std::string_view element) const {
    return may_have(name) && finds(name, element);
  }

  /// Content-Type in lower case, without parameters.
  std::string media_type() const;
  /// Those of Content-Encoding that change the body, in the order in which they were applied.
  std::vector<std::string_view> codings() const;
  bool is_coded() const { return has("Content-Encoding") && !codings().empty(); }

  /// False proves that no field has `text` in it.
  bool may_mention(std::string_view text) const {
    return text_.view().find(text) != std::string_view::npos;
  }

  std::size_t size() const { return lines_.size(); }
  /// What they take in memory, with any start line and removed fields.
  std::size_t bytes() const { return text_.size(); }
  Field operator[](std::size_t index) const { return field(lines_[index]); }

  /// The same fields, in the same order and spelling.
  bool operator==(const Headers& other) const;

  /// Makes room for fields of about this many bytes.
  void reserve(std::size_t bytes);

  /// Appends "Name: value\r\n" for each field.
  void append_to(Bytes& out) const;

 private:
  struct Line {
    std::uint32_t start;
    std::uint32_t name_size;
    std::uint32_t value_size;
  };

  Field field(const Line& line) const {
    const char* const start = text_.view().data() + line.start;
    return {{start, line.name_size}, {start + line.name_size + 2, line.value_size}};
  }

  bool is_named(const Line& line, std::string_view name) const {
    return line.name_size == name.size() && iequals(field(line).name, name);
  }

  /// A filter, as most names that are asked for are absent: a clear bit proves that one is.
  /// Where its callers are inlined, the bit of a literal name is a constant.
  [[gnu::always_inline]] static constexpr std::uint64_t bit_of(std::string_view name) {
    const auto letter = [](char c) { return static_cast<unsigned char>(c) | 0x20U; };
    const std::size_t mix = name.empty() ? 0 : letter(name.front()) * 7 + letter(name.back());
    return std::uint64_t{1} << ((name.size() * 8 + mix) % 64);
  }
  bool may_have(std::string_view name) const { return (name_bits_ & bit_of(name)) != 0; }

  [[gnu::always_inline]] void add_line(std::size_t start, Field added) {
    lines_.push_back({static_cast<std::uint32_t>(start),
                      static_cast<std::uint32_t>(added.name.size()),
                      static_cast<std::uint32_t>(added.value.size())});
    repeated_bits_ |= name_bits_ & bit_of(added.name);
    name_bits_ |= bit_of(added.name);
  }

  // These five are for a name that the filter has let through.
  std::vector<std::string_view> find_all(std::string_view name) const;
  const Line* find(std::string_view name) const;
  void erase(std::string_view name);
  std::vector<std::string_view> elements(std::string_view name) const;
  bool finds(std::string_view name, std::string_view element) const;

  template <class Take>
  void for_each_element(std::string_view name, Take take) const;

  std::uint64_t name_bits_ = 0;
  std::uint64_t repeated_bits_ = 0;  // that were set twice
  Bytes text_;                       // holds the lines as they go on the wire, among other bytes
  std::vector<Line> lines_;
};

struct RequestHead {
  std::string method;
  std::string target;
  bool is_http_1_0 = false;
  Headers headers;
  std::shared_ptr<const std::string>
      login;  // the Authorization that its connection has logged in with
};

struct ResponseHead {
  unsigned status = 200;
  std::string reason;  // empty for the usual one
  Headers headers;
  Headers trailers;  // once the body has ended
};

/// A whole answer in memory.
struct Response {
  ResponseHead head;
  std::string body;
};

/// Whether an answer with this status has no body, whatever its headers say.
constexpr bool is_bodiless(unsigned status) {
  return status < 200 || status == 204 || status == 304;
}

/// An answer of picket's own making.
Response make_response(unsigned status, std::string_view media_type, std::string body);

/// Whether the header concerns one connection only, whatever `Connection` may list.
bool is_hop_by_hop(std::string_view name);

/// Removes those, and the headers that `Connection` lists. `Trailer` is left to whoever frames the
/// body for the next hop.
void remove_hop_by_hop(Headers& headers);

}  // namespace picket
