// Equal values fingerprint alike, and different values never do. The values are drawn from few
// parts, so that many are equal and many more are nearly so, and each is spelled at random.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>

#include "policy/message/body_hasher.hpp"
#include "policy/routing/fingerprint.hpp"
#include "tests/support/dice.hpp"
#include "tests/support/requests.hpp"

namespace picket::test {
namespace {

/// `value` is the same for two of these exactly if they mean the same.
struct Spelled {
  std::string value;
  std::string text;
  std::string headers;
};

Digest fingerprint_of(const Spelled& body, Dice& dice) {
  const Routes routes;
  RequestHead head = head_of({.headers = body.headers});
  head.headers.add(key_header, "k");
  const auto hasher = make_body_hasher(head.headers);
  for (std::string_view rest = body.text; !rest.empty();) {
    const std::string_view piece = rest.substr(0, 1 + dice.below(20));
    hasher->append(piece);
    rest.remove_prefix(piece.size());
  }
  return read_request(head, Body{body.text.size(), body.text, hasher->finish()}, routes, {})
      .intent.identity.fingerprint;
}

void expect_one_fingerprint_for_each_value(Spelled (*draw)(Dice&)) {
  Dice dice;
  std::map<std::string, Spelled> by_fingerprint;
  std::map<std::string, std::string> fingerprints;
  int respelled = 0;
  for (int round = 0; round < 5000; ++round) {
    const Spelled body = draw(dice);
    const std::string digest(fingerprint_of(body, dice).view());
    const std::string& usual = fingerprints.try_emplace(body.value, digest).first->second;
    ASSERT_TRUE(usual == digest) << body.text << "\ndiffers from\n" << by_fingerprint[usual].text;
    const Spelled& first = by_fingerprint.try_emplace(digest, body).first->second;
    ASSERT_EQ(first.value, body.value) << body.text << "\npasses for\n" << first.text;
    respelled += first.text == body.text ? 0 : 1;
  }
  EXPECT_GT(respelled, 500) << "too few equal values were compared";
  EXPECT_GT(fingerprints.size(), 500) << "too few different values were compared";
}

/// Some of these are one double, but none is the same number as another.
Spelled draw_number(Dice& dice) {
  const std::string sign = dice.pick({"", "-"});
  const std::string digits = dice.pick({"0", "1", "11", "9007199254740992", "9007199254740993",
                                        "18446744073709551617", "100000000000000000000000000001"});
  const long exponent = std::stol(dice.pick({"0", "0", "1", "-1", "40", "41", "-42", "400"}));

  const std::size_t zeros = digits == "0" ? 0 : dice.below(3);
  std::string text = digits + std::string(zeros, '0');
  const std::size_t decimals = dice.flip() ? 0 : dice.below(text.size() + 3);
  if (decimals > 0) {
    text.insert(0, decimals + 1 - std::min(text.size(), decimals + 1), '0');
    text.insert(text.size() - decimals, ".");
  }
  const long power = exponent - static_cast<long>(zeros) + static_cast<long>(decimals);
  if (power != 0 || dice.flip()) {
    text += dice.pick({"e", "E"});
    text += power < 0 ? "-" : dice.pick({"", "+"});
    text += dice.pick({"", "0"}) + std::to_string(std::abs(power));
  }
  return {digits == "0" ? "0" : fmt::format("{}{}e{}", sign, digits, exponent), sign + text};
}

Spelled draw_string(Dice& dice) {
  static const std::vector<std::vector<std::string>> characters{
      {"1", R"(\u0031)"},
      {"/", R"(\/)", R"(\u002f)"},
      {R"(\")", R"(\u0022)"},
      {R"(\\)", R"(\u005C)"},
      {R"(\n)", R"(\u000a)"},
      {R"(\u0000)"},
      {"\u00e9", R"(\u00e9)", R"(\u00E9)"},
      {"e\u0301", R"(e\u0301)"},
      {"\U0001f600", R"(\ud83d\uDE00)"},
  };
  Spelled string{"'", "\""};
  for (std::size_t left = dice.below(3); left > 0; --left) {
    const std::size_t index = dice.below(characters.size());
    string.value += std::to_string(index);
    string.text += characters[index][dice.below(characters[index].size())];
  }
  return {string.value + "'", string.text + '"'};
}

Spelled draw_value(Dice& dice, int depth);

Spelled draw_container(Dice& dice, int depth, bool is_object) {
  std::map<std::string, std::string> values;
  std::string text;
  for (std::size_t index = 0, size = dice.below(3); index < size; ++index) {
    const Spelled name = is_object ? draw_string(dice) : Spelled{std::to_string(index)};
    const Spelled child = draw_value(dice, depth + 1);
    if (values.try_emplace(name.value, child.value).second) {
      text += (text.empty() ? "" : ",") + name.text + (is_object ? ":" : "") + child.text;
    }
  }
  std::string value;
  for (const auto& [name, child] : values) {
    value += fmt::format("{}={},", name, child);
  }
  return is_object ? Spelled{'{' + value + '}', '{' + text + '}'}
                   : Spelled{'[' + value + ']', '[' + text + ']'};
}

Spelled draw_value(Dice& dice, int depth) {
  Spelled drawn;
  if (const std::size_t kind = dice.below(depth < 2 ? 6 : 3); kind == 0) {
    drawn.value = drawn.text = dice.pick({"null", "true", "false", R"("null")"});
  } else if (kind < 3) {
    drawn = kind == 1 ? draw_number(dice) : draw_string(dice);
  } else {
    drawn = draw_container(dice, depth, kind > 3);
  }
  drawn.text.insert(0, dice.pick({"", "", " ", "\r\n\t"}));
  drawn.text += dice.pick({"", "", " "});
  return drawn;
}

/// Half of the values get a sibling, as equal objects of two members are seldom drawn by chance.
Spelled draw_json(Dice& dice) {
  Spelled json = draw_value(dice, 0);
  if (dice.flip()) {
    json.value += " as a member";
    json.text = dice.flip() ? fmt::format(R"({{"a":{},"b":0}})", json.text)
                            : fmt::format(R"({{"b":0,"a":{}}})", json.text);
  }
  json.headers = dice.pick({json_body, "Content-Type: Application/JSON; charset=utf-8"});
  return json;
}

std::string form_spelling(std::string_view text, Dice& dice) {
  std::string spelled;
  for (const char c : text) {
    if (std::string_view("&=+%").find(c) != std::string_view::npos || dice.flip()) {
      spelled += dice.flip() ? fmt::format("%{:x}", +c) : fmt::format("%{:X}", +c);
    } else {
      spelled += c == ' ' ? '+' : c;
    }
  }
  return spelled;
}

/// The order of the values under one name counts, and the order of the names does not.
Spelled draw_form(Dice& dice) {
  std::map<std::string, std::string> values;
  Spelled form{.headers = std::string(form_body)};
  for (std::size_t left = 1 + dice.below(3); left > 0; --left) {
    const std::string name = dice.pick({"a", "A", "a=", "a&a"});
    const bool has_value = dice.below(4) > 0;
    const std::string value = dice.pick({"", "a", " ", "+", "%20", "&a"});
    values[name] += has_value ? '<' + value + '>' : "none";
    form.text += form_spelling(name, dice);
    form.text += has_value ? '=' + form_spelling(value, dice) : "";
    form.text += dice.pick({"&", "&&", left == 1 ? "" : "&"});
  }
  for (const auto& [name, all] : values) {
    form.value += fmt::format("{}:{};", name, all);
  }
  return form;
}

/// Contents come close to the delimiters, and to the seam between two parts.
Spelled draw_multipart(Dice& dice) {
  const std::string boundary = "b" + std::to_string(dice.below(1000));
  const std::string quotes = dice.pick({"", "\""});
  Spelled body{.headers = fmt::format("Content-Type: multipart/form-data; boundary={0}{1}{0}",
                                      quotes, boundary)};
  for (std::size_t left = 1 + dice.below(3); left > 0; --left) {
    std::string part = dice.pick({"\r\n\r\n", "\r\nContent-Disposition: form-data\r\n\r\n"});
    part += dice.pick({"", "a", "\r\n", "\r\n--", "\r\n--b", "a--b", "\r\n\r\na", "a\r\n\r\n"});
    body.value += '<' + part + '>';
    body.text += fmt::format("--{}{}\r\n", boundary, part);
  }
  body.text += fmt::format("--{}--\r\n", boundary);
  return body;
}

TEST(Fingerprints, OfJsonAreEqualExactlyIfTheValuesAre) {
  expect_one_fingerprint_for_each_value(draw_json);
}

TEST(Fingerprints, OfFormsAreEqualExactlyIfTheFieldsAre) {
  expect_one_fingerprint_for_each_value(draw_form);
}

TEST(Fingerprints, OfMultipartBodiesAreEqualExactlyIfThePartsAre) {
  expect_one_fingerprint_for_each_value(draw_multipart);
}

}  // namespace
}  // namespace picket::test
