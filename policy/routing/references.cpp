#include "policy/routing/references.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace picket {
namespace {

/// Headers whose whole value is a reference, which may be a bare path. So is any with such an
/// ending.
constexpr auto reference_headers = std::to_array<std::string_view>(
    {"Location", "Azure-AsyncOperation", "Content-Base", "HX-Redirect", "OData-EntityId",
     "Service-Worker-Allowed", "SourceMap", "URI", "X-Pingback", "X-SourceMap"});
constexpr auto reference_endings = std::to_array<std::string_view>({"-Location", "-URL", "-URI"});

/// Headers in which a URL is a name to compare or the user's own data, and no place to go to.
constexpr auto opaque_headers = std::to_array<std::string_view>(
    {"Access-Control-Allow-Origin", "Content-Disposition", "Content-Type", "ETag",
     "Idempotency-Key", "Lock-Token", "Timing-Allow-Origin", "X-Amz-Website-Redirect-Location"});

bool is_opaque_header(std::string_view name) {
  return is_one_of(name, opaque_headers) || icontains(name, "-Meta-");
}

bool is_reference_header(std::string_view name) {
  return is_one_of(name, reference_headers) ||
         std::ranges::any_of(reference_endings,
                             [&](std::string_view ending) { return iends_with(name, ending); });
}

/// Finds the references in one header's value, and copies it only if one of them changes.
class Rewriting {
 public:
  Rewriting(std::string_view value, const Route& route, const Front& front)
      : value_(value), route_(route), front_(front) {}

  /// RFC 8288: <target>; anchor="context"; title="any text", <target>...
  void links() {
    for (std::size_t at = find("<;\"", 0); at < value_.size(); at = find("<;\"", at)) {
      if (value_[at] == '<') {
        at = reference(at + 1, find(">", at));
      } else if (value_[at] == '"') {
        at = closing_quote(at) + 1;
      } else if (const auto start = after_name("anchor", at + 1)) {
        at = value_.substr(*start).starts_with('"')
                 ? reference(*start + 1, closing_quote(*start)) + 1
                 : reference(*start, find(" \t;,", *start));
      } else {
        ++at;
      }
    }
  }

  /// HTML's "5; url='target'", in which browsers need neither the name nor the quotes.
  void refresh() {
    const std::size_t after_delay = skip(" \t;,", skip("0123456789.", 0));
    const std::size_t start = after_name("url", after_delay).value_or(after_delay);
    const std::string_view mark = value_.substr(start, 1);
    if (mark == "'" || mark == "\"") {
      reference(start + 1, find(mark, start + 1));
    } else {
      reference(start, value_.size());
    }
  }

  /// In a header of any other grammar only an absolute URL can be told from other text.
  void urls() {
    for (std::size_t at = value_.find("://"); at != std::string_view::npos;
         at = value_.find("://", at)) {
      const std::size_t start = value_.find_last_of(" \t\"'<>(),;=\\", at) + 1;
      at = find(" \t\"'<>),;\\", at);
      put(start, at, url_to_front(value_.substr(start, at - start), route_, front_));
    }
  }

  std::optional<std::string> result() && {
    if (changed_) {
      changed_->append(value_.substr(copied_));
    }
    return std::move(changed_);
  }

 private:
  std::size_t find(std::string_view any_of, std::size_t from) const {
    return std::min(value_.find_first_of(any_of, from), value_.size());
  }

  std::size_t skip(std::string_view any_of, std::size_t from) const {
    return std::min(value_.find_first_not_of(any_of, from), value_.size());
  }

  std::size_t closing_quote(std::size_t opening) const {
    std::size_t at = find("\\\"", opening + 1);
    while (at < value_.size() && value_[at] == '\\') {
      at = find("\\\"", at + 2);
    }
    return at;
  }

  /// Where the value starts, if "name=" comes next.
  std::optional<std::size_t> after_name(std::string_view name, std::size_t from) const {
    const std::size_t start = skip(" \t", from);
    const std::size_t sign = skip(" \t", start + name.size());
    if (!istarts_with(value_.substr(start), name) || !value_.substr(sign).starts_with('=')) {
      return std::nullopt;
    }
    return skip(" \t", sign + 1);
  }

  /// Returns `end`.
  std::size_t reference(std::size_t start, std::size_t end) {
    put(start, end, to_front(value_.substr(start, end - start), route_, front_));
    return end;
  }

  void put(std::size_t start, std::size_t end, const std::optional<std::string>& other) {
    if (other) {
      std::string& text = changed_ ? *changed_ : changed_.emplace();
      text.append(value_.substr(copied_, start - copied_)).append(*other);
      copied_ = end;
    }
  }

  std::string_view value_;
  const Route& route_;
  const Front& front_;
  std::optional<std::string> changed_;
  std::size_t copied_ = 0;
};

/// What a value has if it may have to change.
std::string_view sign_of_reference(const Route& route, const Front& front) {
  const bool do_paths_change = !route.upstream.base_path.empty() || !front.prefix.empty();
  return do_paths_change ? "/" : "//";
}

std::optional<std::string> field_to_front(Headers::Field field, const Route& route,
                                          const Front& front) {
  if (iequals(field.name, "Set-Cookie") || iequals(field.name, "Set-Cookie2")) {
    return cookie_to_front(field.value, route, front);
  }
  if (field.value.find(sign_of_reference(route, front)) == std::string_view::npos ||
      is_opaque_header(field.name)) {
    return std::nullopt;
  }
  if (is_reference_header(field.name)) {
    return to_front(field.value, route, front);
  }
  Rewriting rewriting(field.value, route, front);
  if (iequals(field.name, "Link")) {
    rewriting.links();
  } else if (iequals(field.name, "Refresh")) {
    rewriting.refresh();
  } else {
    rewriting.urls();
  }
  return std::move(rewriting).result();
}

}  // namespace

void lead_to_front(Headers& fields, const Route& route, const Front& front) {
  // It offers other ways to reach the upstream, none of which is through picket.
  fields.remove("Alt-Svc");
  if (!fields.has("Set-Cookie") && !fields.has("Set-Cookie2") &&
      !fields.may_mention(sign_of_reference(route, front))) {
    return;
  }
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (const auto value = field_to_front(fields[index], route, front)) {
      fields.replace(index, *value);
    }
  }
}

}  // namespace picket
