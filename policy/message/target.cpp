#include "policy/message/target.hpp"

#include <array>
#include <vector>

#include "policy/base/percent.hpp"
#include "policy/base/text.hpp"

namespace picket {
namespace {

/// Servers disagree on what ".." removes when it follows an empty segment or an encoded slash.
struct Resolver {
  bool merges_slashes_first;
  bool splits_at_encoded_slash;
};

constexpr Resolver own_reading{true, true};
constexpr std::array other_readings{Resolver{false, true}, Resolver{true, false},
                                    Resolver{false, false}};

struct Resolved {
  std::string path;
  bool escapes_root = false;
};

Resolved resolve(const Target& target, Resolver reading) {
  const std::string_view path =
      reading.splits_at_encoded_slash ? target.decoded : target.raw_path();
  Resolved resolved;
  std::vector<std::string> kept;
  for (const std::string_view piece : split(path.substr(1), '/')) {
    std::string segment =
        reading.splits_at_encoded_slash ? std::string(piece) : percent_decode(piece);
    if (segment == ".." && kept.empty()) {
      resolved.escapes_root = true;
    } else if (segment == "..") {
      kept.pop_back();
    } else if (!segment.empty() || !reading.merges_slashes_first) {
      kept.push_back(std::move(segment));
    }
    if (!kept.empty() && kept.back() == ".") {
      kept.pop_back();
    }
  }
  for (const std::string& segment : kept) {
    for (const std::string_view name : split(segment, '/')) {
      if (!name.empty() && name != ".") {
        resolved.path.append(1, '/').append(name);
      }
    }
  }
  if (resolved.path.empty()) {
    resolved.path = '/';
  }
  return resolved;
}

void derive_paths(Target& target) {
  target.decoded = percent_decode(target.raw_path());
  const std::string_view path = target.decoded;
  const auto may_resolve = [](char c, char next) {
    return c == '/' && (next == '.' || next == '/');
  };
  if (std::ranges::adjacent_find(path, may_resolve) == path.end() && !path.ends_with('/')) {
    target.canonical = path;
    return;
  }
  Resolved own = resolve(target, own_reading);
  target.canonical = std::move(own.path);
  target.escapes_root = own.escapes_root;
  for (const Resolver reading : other_readings) {
    const Resolved other = resolve(target, reading);
    // A ".." that stayed inside its segment is part of a name, and leads to no other resource.
    const bool is_resolved = (other.path + '/').find("/../") == std::string::npos;
    target.is_ambiguous = target.is_ambiguous || (is_resolved && other.path != target.canonical);
    target.escapes_root = target.escapes_root || other.escapes_root;
  }
}

}  // namespace

Result<Target> Target::parse(std::string_view text) {
  if (text.find('#') != std::string_view::npos) {
    return Error{"the target has a fragment; send # as %23"};
  }
  Target target;
  if (!text.starts_with('/') && text != "*") {
    const auto [scheme, rest] = cut(text, ':');
    if (!(iequals(scheme, "http") || iequals(scheme, "https")) || !rest.starts_with("//")) {
      return Error{"the target is neither a path nor an http URL"};
    }
    text = rest.substr(2);
    target.authority = text.substr(0, text.find_first_of("/?"));
    if (target.authority.empty() || !is_authority(target.authority)) {
      return Error{"the target's host is malformed"};
    }
    text.remove_prefix(target.authority.size());
    target.as_sent.assign(text.starts_with('/') ? 0 : 1, '/');
  }
  target.as_sent += text;
  derive_paths(target);
  return target;
}

Target Target::of_path(std::string_view path) {
  Target target{.as_sent = percent_encode(path, "/")};
  derive_paths(target);
  return target;
}

std::optional<std::string> Target::with_encoded_slashes() const {
  if (decoded.size() == raw_path().size() ||
      std::ranges::count(decoded, '/') == std::ranges::count(raw_path(), '/')) {
    return std::nullopt;
  }
  Target escaped;
  for (const std::string_view segment : split(raw_path().substr(1), '/')) {
    escaped.decoded += '/' + percent_encode(percent_decode(segment));
  }
  return resolve(escaped, own_reading).path;
}

std::optional<Target> Target::without_parameters() const {
  const std::string_view raw = raw_path();
  if (raw.find(';') == std::string_view::npos && raw.find('\\') == std::string_view::npos) {
    return std::nullopt;
  }
  std::string path(raw);
  std::ranges::replace(path, '\\', '/');
  Target plain{.authority = authority};
  for (const std::string_view segment : split(std::string_view(path).substr(1), '/')) {
    plain.as_sent.append(1, '/').append(cut(segment, ';').first);
  }
  plain.as_sent += std::string_view(as_sent).substr(raw.size());
  derive_paths(plain);
  return plain;
}

bool Target::has_dot_segment() const {
  std::string path = decoded;
  std::ranges::replace(path, '\\', '/');
  return std::ranges::any_of(split(path, '/'), [](std::string_view segment) {
    const std::string_view name = cut(segment, ';').first;
    return name == "." || name == "..";
  });
}

std::string_view Target::raw_path() const { return cut(as_sent, '?').first; }
std::optional<std::string> Target::parameter(std::string_view name) const {
  for (const FormField& field : parse_form(query())) {
    if (iequals(field.name, name)) {
      return field.value.value_or("");
    }
  }
  return std::nullopt;
}

std::string_view Target::query() const { return cut(as_sent, '?').second; }

std::string host_name(std::string_view authority) {
  const std::string_view host = authority.starts_with('[')
                                    ? authority.substr(0, authority.find(']') + 1)
                                    : cut(authority, ':').first;
  return lowercase(host.substr(0, host.size() - (host.ends_with('.') ? 1 : 0)));
}

bool is_authority(std::string_view text) {
  static constexpr VisibleBut allowed(R"("#/<>?@\^`{|})");
  return allowed.has_all(text);
}

}  // namespace picket
