#include "policy/protocols/graphql/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/base/text.hpp"

namespace picket::graphql {
namespace {

constexpr std::string_view block_quote = R"(""")";
constexpr std::uint32_t last_code_point = 0x10ffff;
constexpr std::size_t none = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) {
  return is_digit(c) || c == '_' || (to_lower(c) >= 'a' && to_lower(c) <= 'z');
}
bool is_in_line(char c) { return c != '\n' && c != '\r'; }
bool is_ignored(char c) { return c == ' ' || c == '\t' || c == ',' || !is_in_line(c); }
bool is_plain(char c) { return is_in_line(c) && c != '"' && c != '\\'; }

void append_utf8(std::string& out, std::uint32_t point) {
  if (point < 0x80) {
    out += static_cast<char>(point);
    return;
  }
  const unsigned more = 1U + (point >= 0x800 ? 1U : 0U) + (point >= 0x10000 ? 1U : 0U);
  out += static_cast<char>(0xff80U >> more | point >> (6 * more));
  for (unsigned left = more; left > 0; --left) {
    out += static_cast<char>(0x80 | (point >> (6 * (left - 1)) & 0x3f));
  }
}

/// A block string's value: without the indentation that its later lines share, and without blank
/// lines at either end. Its lines end in \n.
std::string dedented(std::string_view text) {
  const auto [first, others] = cut(text, '\n');
  std::size_t indent = none;
  for (std::string_view rest = others; !rest.empty(); rest = cut(rest, '\n').second) {
    indent = std::min(indent, cut(rest, '\n').first.find_first_not_of(" \t"));
  }
  std::string value(first);
  for (std::string_view rest = others; !rest.empty(); rest = cut(rest, '\n').second) {
    const std::string_view line = cut(rest, '\n').first;
    value.append("\n").append(line.substr(std::min(indent, line.size())));
  }
  const std::size_t start = value.find_first_not_of(" \t\n");
  if (start == none) {
    return "";
  }
  value.resize(std::min(value.find('\n', value.find_last_not_of(" \t\n")), value.size()));
  return value.substr(value.rfind('\n', start) + 1);
}

}  // namespace

Lexer::Lexer(std::string_view document) : document_(document) {
  if (!is_utf8(document)) {
    error_ = Error{"it is not UTF-8"};
    end_ = document.size();
  }
  advance();
}

void Lexer::advance() {
  skip_ignored();
  start_ = end_;
  if (rest().empty()) {
    kind_ = Kind::end;
  } else if (++count_ > max_tokens) {
    fail(fmt::format("over {} tokens", max_tokens));
  } else if (take_one_of("!$&():=@[]{|}") || take("...")) {
    kind_ = Kind::mark;
  } else if (take(block_quote)) {
    read_block_string();
  } else if (take("\"")) {
    read_string();
  } else if (take("-") || is_digit(rest().front())) {
    read_number();
  } else if (take_all(is_in_name)) {
    kind_ = Kind::name;
  } else {
    fail("an unexpected character");
  }
}

void Lexer::fail(std::string_view cause) {
  if (!error_) {
    const std::string_view before = document_.substr(0, start_);
    error_ = Error{fmt::format("{} at line {}, column {}", cause,
                               std::ranges::count(before, '\n') + 1, start_ - before.rfind('\n'))};
  }
  start_ = end_ = document_.size();
  kind_ = Kind::end;
}

bool Lexer::take(std::string_view text) {
  const bool is_there = rest().starts_with(text);
  end_ += is_there ? text.size() : 0;
  return is_there;
}

bool Lexer::take_one_of(std::string_view characters) {
  const bool is_there = !rest().empty() && characters.find(rest().front()) != none;
  end_ += is_there ? 1 : 0;
  return is_there;
}

bool Lexer::take_all(bool (*test)(char)) {
  const std::size_t from = end_;
  while (end_ < document_.size() && test(document_[end_])) {
    ++end_;
  }
  return end_ > from;
}

void Lexer::skip_ignored() {
  do {
    start_ = end_;
    if (take("#") && take_all(is_in_line) &&
        (written().find("\u2028") != none || written().find("\u2029") != none)) {
      // What follows it is part of the comment to most servers, but not to all.
      fail("a Unicode line separator in a comment");
    }
  } while (take_all(is_ignored) || take("\ufeff"));
}

void Lexer::read_number() {
  kind_ = Kind::number;
  bool is_whole = (take("0") || take_all(is_digit)) && (!take(".") || take_all(is_digit));
  if (is_whole && take_one_of("eE")) {
    take_one_of("+-");
    is_whole = take_all(is_digit);
  }
  if (!is_whole || take(".") || take_all(is_in_name)) {
    fail("a bad number");
  }
}

void Lexer::read_string() {
  kind_ = Kind::string;
  value_.clear();
  while (!take("\"")) {
    if (const std::size_t from = end_; take_all(is_plain)) {
      value_ += document_.substr(from, end_ - from);
    } else if (const bool is_escape = take("\\"); !is_escape || !read_escape()) {
      fail(is_escape ? "a string with a bad escape" : "a string that does not end");
      return;
    }
  }
}

void Lexer::read_block_string() {
  kind_ = Kind::string;
  value_.clear();
  while (!take(block_quote)) {
    if (rest().empty()) {
      fail("a string that does not end");
      return;
    }
    if (take(R"(\""")")) {
      value_ += block_quote;
    } else {
      value_ += take("\r\n") || take("\r") ? '\n' : document_[end_++];
    }
  }
  value_ = dedented(value_);
}

bool Lexer::read_escape() {
  constexpr std::string_view letters = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  if (take_one_of(letters)) {
    value_ += meanings[letters.find(written().back())];
    return true;
  }
  const auto point = take("u") ? read_code_point() : std::nullopt;
  if (!point || (*point >= 0xd800 && *point < 0xe000)) {
    return false;
  }
  append_utf8(value_, *point);
  return true;
}

std::optional<std::uint32_t> Lexer::read_hex(std::size_t digits) {
  std::uint32_t point = 0;
  for (; digits > 0; --digits) {
    const auto digit = rest().empty() ? std::nullopt : hex_digit(document_[end_++]);
    if (!digit || (point = point * 16 + *digit) > last_code_point) {
      return std::nullopt;
    }
  }
  return point;
}

std::optional<std::uint32_t> Lexer::read_code_point() {
  if (take("{")) {
    const std::size_t digits = rest().substr(0, 9).find('}');
    const auto point = digits > 0 && digits != none ? read_hex(digits) : std::nullopt;
    return take("}") ? point : std::nullopt;
  }
  const auto high = read_hex(4);
  if (!high || *high < 0xd800 || *high >= 0xdc00 || !take("\\u")) {
    return high;
  }
  const auto low = read_hex(4);
  if (!low || *low < 0xdc00 || *low >= 0xe000) {
    return std::nullopt;
  }
  return 0x10000 + ((*high - 0xd800) << 10 | (*low - 0xdc00));
}

}  // namespace picket::graphql
