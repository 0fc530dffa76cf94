#include "policy/routing/slips.hpp"

#include <fmt/core.h>

#include "policy/message/excerpt.hpp"
#include "policy/routing/request.hpp"

namespace picket {
namespace {

/// IANA's registry, and those that caches have added.
constexpr auto known_methods = std::to_array<std::string_view>({"ACL",
                                                                "BAN",
                                                                "BASELINE-CONTROL",
                                                                "BIND",
                                                                "CHECKIN",
                                                                "CHECKOUT",
                                                                "COPY",
                                                                "DELETE",
                                                                "GET",
                                                                "HEAD",
                                                                "LABEL",
                                                                "LINK",
                                                                "LIST",
                                                                "LOCK",
                                                                "MERGE",
                                                                "MKACTIVITY",
                                                                "MKCALENDAR",
                                                                "MKCOL",
                                                                "MKREDIRECTREF",
                                                                "MKWORKSPACE",
                                                                "MOVE",
                                                                "OPTIONS",
                                                                "ORDERPATCH",
                                                                "PATCH",
                                                                "POST",
                                                                "PROPFIND",
                                                                "PROPPATCH",
                                                                "PURGE",
                                                                "PUT",
                                                                "QUERY",
                                                                "REBIND",
                                                                "REPORT",
                                                                "SEARCH",
                                                                "TRACE",
                                                                "UNBIND",
                                                                "UNCHECKOUT",
                                                                "UNLINK",
                                                                "UNLOCK",
                                                                "UPDATE",
                                                                "UPDATEREDIRECTREF",
                                                                "VERSION-CONTROL"});
constexpr auto usual_methods =
    std::to_array<std::string_view>({"DELETE", "GET", "HEAD", "PATCH", "POST", "PUT"});

class SlipFinder {
 public:
  SlipFinder(const Route& route, std::vector<Slip>& slips) : route_(route), slips_(slips) {}

  void check_methods() {
    for (const std::string& method : route_.methods) {
      const auto distance = [&](std::string_view other) { return edit_distance(method, other); };
      if (const std::string_view nearest = std::ranges::min(usual_methods, {}, distance);
          !is_one_of(method, known_methods)) {
        const bool is_typo = distance(nearest) <= 1 ||
                             std::ranges::is_permutation(lowercase(method), lowercase(nearest));
        add("methods",
            fmt::format("{} is no method that picket knows{}", quote(method),
                        distance(nearest) <= 2 ? fmt::format("; did you mean {}?", nearest) : ""),
            !is_typo);
      }
    }
  }

  void check_path(std::span<const Route> earlier) {
    const std::string& path = route_.path.text();
    if (const std::string& base = route_.upstream.base_path;
        !base.empty() && (path + '/').starts_with(base + '/')) {
      add("path",
          fmt::format(
              "routes match the path that clients send, and picket adds the upstream's {} later",
              quote(base)));
    }
    for (const Route& other : earlier) {
      const auto is_served = [&](const std::string& method) { return other.serves(method); };
      const bool has_methods =
          other.methods.empty() ||
          (!route_.methods.empty() && std::ranges::all_of(route_.methods, is_served));
      const bool has_condition =
          !other.when || other.when->covers(route_.when.value_or(Condition{{Condition::Table{}}}),
                                            other.path.text() == path);
      if (has_methods && has_condition && other.path.covers(route_.path)) {
        add("path", fmt::format("no request reaches this route, as the earlier {} takes them all",
                                quote(other.name())));
        slips_.back().hidden_by = &other;
        return;
      }
    }
  }

  void check_template(std::string_view setting, const std::optional<Template>& pattern) {
    std::string literal;
    for (const Template::Piece& piece :
         pattern ? pattern->pieces : std::vector<Template::Piece>()) {
      literal += piece.source == Template::Source::text ? piece.argument : "\n";
    }
    for (std::size_t at = literal.find_first_of("{<:$["); at != std::string::npos;
         at = literal.find_first_of("{<:$[", at + 1)) {
      const std::string_view rest = std::string_view(literal).substr(at + 1);
      const std::string_view name = trim(rest.substr(
          0, rest.find_first_of(literal[at] == '{' || literal[at] == '<' ? "}>" : "]/\n")));
      const auto part = Part::parse(name);
      if (route_.captures(name) || (literal[at] == '{' && (name == "path" || name == "fence")) ||
          (literal[at] != ':' && (!part || part->has_value()))) {
        add(setting,
            fmt::format("{} is plain text here; write {{{}}}, in single braces, for its value",
                        quote(name), printable(name)),
            literal[at] != '{' && literal[at] != '<');
        return;
      }
    }
    if (pattern && pattern->is_constant() && setting == "key_from") {
      add(setting, "it takes nothing from the request, so all writes share one key");
    }
    if (pattern && pattern->is_constant() && setting == "credential") {
      add(setting, "it takes nothing from the request, so any caller gets another's replays");
    }
  }

  void check_switches() {
    if (route_.token == TokenRule::off && route_.fence) {
      add("fence", R"(it has no effect under token = "off")");
    }
    if (route_.key == KeyRule::off && route_.key_from) {
      add("key_from", R"(it has no effect under key = "off")");
    }
    if (std::ranges::any_of(route_.not_applied_on.entries,
                            [](unsigned entry) { return entry == 2 || entry / 100 == 2; })) {
      add("not_applied_on", "it names a success, so a write that has worked would be sent again");
    }
    if (route_.keep_request > Excerpt::most_kept) {
      add("keep_request", "picket keeps no more than " + format_size(Excerpt::most_kept));
    }
    if (route_.token == TokenRule::off && (route_.step || route_.records_reads)) {
      add(route_.step ? "step" : "record", R"(it has no effect under token = "off")");
    }
    if (route_.on_reworded == OnReworded::replay && route_.max_per_task > 1U) {
      add("max_per_task", R"(under on_reworded = "replay" a step has one write)");
    }
    if (route_.resend_within != forever && route_.on_unknown != OnUnknown::resend) {
      add("resend_within", R"(it has no effect without on_unknown = "resend")");
    }
    if (route_.resend_within != forever && route_.on_unknown == OnUnknown::resend &&
        !route_.forward_key) {
      add("forward_key", "the route resends, and the upstream gets no key to tell a resend by");
    }
    check_reads();
  }

  void check_reads() {
    if (route_.only_reads && (route_.key_from || route_.probe || !route_.outcomes.empty())) {
      for (const std::string_view setting : {"key_from", "probe", "outcome"}) {
        add(setting, "it has no effect under read = true");
      }
    }
    if (route_.only_reads && route_.writes_by_get) {
      add("write", "it contradicts read = true", false);
    }
    if (route_.is_fenced() && !route_.only_reads && !route_.writes_by_get &&
        !route_.methods.empty() && std::ranges::none_of(route_.methods, is_write)) {
      add("methods", "these only read, so no write stands behind this route's fence");
    }
  }

 private:
  void add(std::string_view setting, std::string problem, bool may_be_meant = true) {
    slips_.push_back({&route_, setting, std::move(problem), may_be_meant});
  }

  const Route& route_;
  std::vector<Slip>& slips_;
};

}  // namespace

std::vector<Slip> find_slips(const Routes& routes) {
  std::vector<Slip> slips;
  for (std::size_t index = 0; index <= routes.listed.size(); ++index) {
    const bool is_listed = index < routes.listed.size();
    const Route& route = is_listed ? routes.listed[index] : routes.defaults;
    SlipFinder finder(route, slips);
    finder.check_methods();
    finder.check_path(std::span(routes.listed).first(is_listed ? index : 0));
    finder.check_template("fence", route.fence);
    finder.check_template("key_from", route.key_from);
    finder.check_template("scope", route.scope);
    finder.check_template("credential", route.credential);
    finder.check_template("step", route.step);
    finder.check_switches();
  }
  for (const Routes& origin : routes.origins) {
    std::ranges::move(find_slips(origin), std::back_inserter(slips));
  }
  return slips;
}

}  // namespace picket
