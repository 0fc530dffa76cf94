// What a request names: its path, its fence, its token and its key.
#include <bit>
#include <filesystem>

#include "policy/base/base64.hpp"
#include "policy/base/percent.hpp"
#include "policy/protocols/webdav.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/fuzz/targets/tools.hpp"

namespace picket::fuzz {
namespace {

/// Whether the parser of heads would let it through as a target.
bool can_be_sent(std::string_view target) {
  return is_header_value(target) && target.find_first_of(" \t") == std::string_view::npos;
}

std::string canonical_by_model(std::string_view decoded) {
  decoded.remove_prefix(std::min(decoded.find_first_not_of('/'), decoded.size()));
  std::string path = std::filesystem::path('/' + std::string(decoded)).lexically_normal();
  if (path.size() > 1 && path.ends_with('/')) {
    path.pop_back();
  }
  return path;
}

void check_canonical(const Target& target) {
  require(target.canonical == canonical_by_model(target.decoded),
          "the canonical path is the one that std::filesystem finds");
  const Target again = Target::of_path(target.canonical);
  require(again.canonical == target.canonical && !again.is_ambiguous && !again.escapes_root,
          "a canonical path is its own canonical path");
  require(Target::of_path(target.decoded).decoded == target.decoded, "a path is decoded once");
  const auto forwarded = Target::parse(target.as_sent);
  require(forwarded && forwarded->canonical == target.canonical && forwarded->authority.empty(),
          "the upstream gets the path that was routed");
}

void check_other_readings(const Target& target) {
  const std::string_view path = target.raw_path();
  const auto plain = target.without_parameters();
  require(plain.has_value() == (path.find_first_of(";\\") != std::string_view::npos),
          "exactly the paths with ; or \\ have a reading without them");
  if (plain) {
    require(!plain->without_parameters(), "that reading has neither");
    check_canonical(*plain);
  }
  const auto encoded = target.with_encoded_slashes();
  require(encoded.has_value() == icontains(path, "%2F"),
          "exactly the paths with %2F have a reading that keeps it");
  require(!encoded || *encoded == canonical_by_model(*encoded), "that reading is canonical");
}

void check_carriers(const Target& target, std::string_view name) {
  auto prefixed = Target::parse("/_picket/" + percent_encode(name) + "/34" + target.as_sent);
  const auto prefix = take_path_prefix(*prefixed);
  require(known(*prefix).name == name && known(*prefix).token == "34" &&
              prefixed->as_sent == target.as_sent && prefixed->canonical == target.canonical,
          "a path's prefix carries any name, and comes off cleanly");

  const auto read = [](const std::string& encoded) {
    return read_proxy_credentials(one_header("Proxy-Authorization", "Basic " + encoded));
  };
  const auto sent = read(base64_encode(std::string(name) + ":34"));
  require(known(*sent).name == name && known(*sent).token == "34", "credentials carry any name");
  if (const auto given = read(is_header_value(name) ? std::string(name) : "")) {
    require(bool(parse_token(known(*given).token)), "accepted credentials hold a token");
  }
}

void check_destination(std::string_view source, std::string_view destination) {
  Routes routes{.token_in_path = true};
  routes.defaults.upstream.authority = "upstream.test";
  RequestHead head{"MOVE", std::string(source), false, one_header("Destination", destination)};
  head.headers.add("Host", "picket.test");
  if (Request request{std::move(head)}; !request.locate(Parts(request.head.headers), routes)) {
    Headers forwarded;
    webdav::adjust(request, forwarded);
    const std::string_view sent = forwarded.get("Destination").value_or("");
    const auto seen = Target::parse(sent);
    require(!sent.starts_with("//"), "the upstream cannot take a Destination's path for a host");
    require(seen && seen->canonical == request.other_places.back().path(),
            "the upstream gets the Destination that was fenced");
  }
}

void check_match(const PathPattern& pattern, const std::string& path) {
  const auto captures = pattern.match(path);
  if (!captures) {
    return;
  }
  std::string rebuilt;
  std::size_t used = 0;
  for (const std::string_view segment : split(pattern.text(), '/')) {
    const std::string text =
        segment.starts_with('{') ? captures->at(used++).second : percent_decode(segment);
    rebuilt += text.empty() ? "" : '/' + text;
  }
  require(used == captures->size() && iequals(rebuilt.empty() ? "/" : rebuilt, path),
          "a pattern and its captures spell the path that matched");
  for (std::size_t at = path.find('/'); at != std::string::npos; at = path.find('/', at + 1)) {
    require(pattern.reaches_under(path.substr(0, std::max<std::size_t>(at, 1))),
            "a pattern reaches under each ancestor of a match");
  }
}

void check_own_path_matches(const PathPattern& pattern) {
  std::string path;
  for (const std::string_view segment : split(pattern.text(), '/')) {
    path += '/' + (segment.starts_with('{') ? "Value" : lowercase(percent_decode(segment)));
  }
  path = Target::of_path(path).canonical;
  require(pattern.match(path).has_value(), "each accepted pattern can match");
  check_match(pattern, path);
}

void check_expansion(const Template& pattern, const Parts& request, const Place& place) {
  std::optional<std::string> joined = "";
  for (const Template::Piece& part : pattern.pieces) {
    const Template alone{.pieces = {part}};
    const auto plain = alone.expand({request, place});
    const auto encoded = alone.expand({request, place, nullptr, true});
    require(bool(plain) == bool(encoded), "encoding does not change what is missing");
    if (plain && part.source != Template::Source::text) {
      require(percent_decode(*encoded) == *plain && can_be_sent(*encoded) &&
                  encoded->find_first_of("?#&=+") == std::string::npos,
              "a value in a URL stays data");
    }
    joined = joined && plain ? std::optional(*joined + *plain) : std::nullopt;
  }
  const auto whole = pattern.expand({request, place});
  require(whole ? joined == *whole : !joined, "a template gives all of its parts, or nothing");
}

void check_pointer(std::string_view text) {
  if (const auto pointer = JsonPointer::parse(text)) {
    JsonPointer rebuilt;
    for (const std::string& step : pointer->steps) {
      rebuilt = rebuilt / step;
    }
    require(rebuilt.text == text, "a pointer's steps spell it");
  }
}

void check_token(std::string_view text) {
  const auto token = parse_token(text);
  if (text.size() > 1 && text.starts_with('"') && text.ends_with('"')) {
    text = text.substr(1, text.size() - 2);
  }
  text.remove_prefix(std::min(text.find_first_not_of('0'), text.size()));
  const bool is_valid = !text.empty() && text.find_first_not_of("0123456789") == text.npos &&
                        (text.size() < 19 || (text.size() == 19 && text <= "9223372036854775807"));
  require(bool(token) == is_valid, "a token is digits from 1 to 2^63-1");
  require(!token || std::to_string(number(*token)) == text, "a token keeps its value");
}

/// Nothing if `text` is not UTF-8.
std::optional<std::u32string> code_points(std::string_view text) {
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  std::u32string points;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    const auto ones = static_cast<std::size_t>(std::countl_one(lead));
    if (ones == 1 || ones > 4 || ones > text.size()) {
      return std::nullopt;
    }
    char32_t point = lead & (0x7fU >> ones);
    for (std::size_t at = 1; at < ones; ++at) {
      if ((text[at] & 0xc0) != 0x80) {
        return std::nullopt;
      }
      point = point << 6U | static_cast<char32_t>(text[at] & 0x3f);
    }
    if (point < least.at(ones) || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) {
      return std::nullopt;
    }
    points += point;
    text.remove_prefix(std::max<std::size_t>(ones, 1));
  }
  return points;
}

bool is_clean_text(std::string_view text) {
  const auto points = code_points(text);
  return points && std::ranges::none_of(*points, [](char32_t point) {
           return point < 0x20 || (point >= 0x7f && point < 0xa0);
         });
}

void check_header_key(std::string_view text) {
  const auto key =
      Key::from_header('"' + replaced(replaced(text, "\\", "\\\\"), "\"", "\\\"") + '"');
  const bool is_valid = !text.empty() && text.size() <= Key::max_header_bytes &&
                        std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
  require(key ? is_valid && key->text == text : !is_valid, "a quoted key is printable ASCII");
  const auto bare = Key::from_header(text);
  if (!text.starts_with('"')) {
    require(bare ? key && *bare == *key : !key, "a key is the same with quotes and without");
  } else if (bare) {
    require('"' + replaced(replaced(bare->text, "\\", "\\\\"), "\"", "\\\"") + '"' == text,
            "a quoted key has one spelling");
  }
}

}  // namespace

/// Three lines: a target, a Destination and a fence's name.
void check_path(std::string_view input) {
  const std::string_view text = take_line(input);
  const std::string_view destination = trim(take_line(input));
  const auto target = Target::parse(text);
  if (!target || text == "*") {
    return;
  }
  check_canonical(*target);
  check_other_readings(*target);
  check_carriers(*target, input);
  if (can_be_sent(text) && is_header_value(destination)) {
    check_destination(text, destination);
  }
}

/// Three lines, a pattern, a template and a target, and then a body.
void check_template(std::string_view input) {
  const auto pattern = PathPattern::parse(take_line(input));
  const std::string_view text = take_line(input);
  RequestHead head{"POST", std::string(take_line(input))};
  head.headers.add("Content-Type", input.starts_with('{') ? "application/json" : form_type);
  Routes routes;
  if (pattern) {
    routes.listed.push_back({.path = *pattern});
  }
  Request request{std::move(head)};
  const Parts parts(request.head.headers, {input.size(), input});
  if (request.locate(parts, routes)) {
    return;
  }
  if (pattern) {
    check_match(*pattern, request.place.target.canonical);
    check_own_path_matches(*pattern);
  }
  if (const auto parsed = Template::parse(text)) {
    check_expansion(*parsed, parts, request.place);
  }
  const auto literal = Template::parse(replaced(replaced(text, "{", "{{"), "}", "}}"));
  require(literal && *literal->expand({parts, request.place}) == text,
          "text with its braces doubled stands for itself");
  check_pointer(text);
}

/// One value, read as a token, a key and a name.
void check_key(std::string_view input) {
  check_token(input);
  check_header_key(input);
  const bool fits = !input.empty() && input.size() <= FenceName::max_bytes;
  require(bool(FenceName::parse(input)) == (fits && is_clean_text(input)),
          "a name is UTF-8 without control characters");
  const auto key = Key::from_text(input);
  require(bool(key) == (fits && code_points(input)), "a built key is UTF-8");
  if (key) {
    const std::string sent = key->header_value();
    require(is_clean_text(sent) && trim(sent) == sent && !sent.starts_with('"') &&
                percent_decode(sent) == input,
            "different keys reach the upstream as different headers");
  }
  require(is_clean_text(printable(input)) && is_clean_text(quote(input)),
          "text in a message cannot drive a terminal");
  require(base64_decode(base64_encode(input)) == input, "base64 reads back");
}

}  // namespace picket::fuzz
