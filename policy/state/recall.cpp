#include "policy/state/recall.hpp"

#include <fmt/core.h>

#include "policy/base/percent.hpp"
#include "policy/base/text.hpp"
#include "policy/routing/local.hpp"
#include "policy/routing/probe_plan.hpp"

namespace picket {
namespace {

bool is_same_part(const Part& one, const Part& other) {
  const auto pointer_of = [](const Part& it) { return it.pointer ? it.pointer->text : "none"; };
  return one.source == other.source && pointer_of(one) == pointer_of(other) &&
         (one.source == Part::Source::header ? iequals(one.name, other.name)
                                             : one.name == other.name);
}

/// What stands between the `texts` in `whole`, if there is exactly one way to read it so. That is
/// when each text's first possible place is also its last.
std::vector<std::string> values_between(std::string_view whole,
                                        const std::vector<std::string>& texts) {
  const std::size_t outer = texts.front().size() + texts.back().size();
  if (texts.size() < 2 || whole.size() < outer || !whole.starts_with(texts.front()) ||
      !whole.ends_with(texts.back())) {
    return {};
  }
  const std::string_view inner = whole.substr(texts.front().size(), whole.size() - outer);
  std::vector<std::size_t> last_places(texts.size());
  for (std::size_t index = texts.size() - 2, end = inner.size(); index > 0; --index) {
    end = last_places[index] = inner.substr(0, end).rfind(texts[index]);
  }
  std::vector<std::string> values;
  std::size_t start = 0;
  for (std::size_t index = 1; index + 1 < texts.size(); ++index) {
    const std::size_t place = inner.find(texts[index], start);
    if (place == std::string_view::npos || place != last_places[index]) {
      return {};
    }
    values.emplace_back(inner.substr(start, place - start));
    start = place + texts[index].size();
  }
  values.emplace_back(inner.substr(start));
  return values;
}

Headers kept_headers(const Excerpt& kept) {
  Headers headers;
  if (!kept.content_type.empty()) {
    headers.add("Content-Type", kept.content_type);
  }
  return headers;
}

/// A request as far as its operation tells it. What it does not tell must never pass for missing.
class Recollection {
 public:
  explicit Recollection(const Operation& operation)
      : operation_(operation),
        kept_(operation.request ? *operation.request : nothing_),
        headers_(kept_headers(kept_)),
        parts_(headers_, {kept_.body.size(), kept_.body}) {}

  Recalled probe(const Routes& routes) {
    if (!locate(routes)) {
      return {.flaw = "which route it would take now cannot be told from what is kept of it"};
    }
    const Route& route = *place_.route;
    if (!route.probe || route.mode == Mode::observe) {
      return {&route, std::nullopt, fmt::format("the route {} has no probe", route.name())};
    }
    read_key(route);
    return fill_in(route, *route.probe);
  }

 private:
  bool has_query() const { return !kept_.is_cut || !kept_.body.empty(); }

  bool tells(const Template::Piece& piece) const {
    return piece.source != Template::Source::part || (piece.part.is_in_body() && !kept_.is_cut) ||
           (piece.part.source == Part::Source::query && has_query());
  }

  bool is_own(const Route& route) const {
    return route.name() == operation_.route && route.mark() == operation_.route_mark &&
           route.serves(operation_.method);
  }

  /// Nothing if that cannot be told.
  std::optional<bool> meets(const Condition& condition) const {
    for (const Condition::Table& table : condition.tables) {
      if (!std::ranges::all_of(table.tests, [&](const auto& it) { return tells(it.subject); })) {
        return std::nullopt;
      }
    }
    const auto holds = condition.holds({parts_, place_});
    return holds ? std::optional(*holds) : std::nullopt;
  }

  bool locate(const Routes& routes) {
    place_.target = Target::of_path(operation_.path);
    place_.target.as_sent += has_query() ? '?' + kept_.query : "";
    place_.target.authority = cut(cut(operation_.origin, '/').second, '/').second;
    bool is_in_doubt = false;  // an earlier route's condition may have held
    for (const Route& route : routes.listed) {
      if (!route.serves(operation_.method) || !place_.try_path(route, std::nullopt)) {
        if (is_own(route)) {
          return false;  // it has matched with a %2F, which the recorded path has lost
        }
        continue;
      }
      const auto holds = route.when && !is_own(route) ? meets(*route.when) : true;
      if (holds.value_or(false)) {
        return is_certain(is_in_doubt);
      }
      is_in_doubt = is_in_doubt || !holds;
    }
    const Routes bare{.defaults = routes.defaults};
    place_ = bare.locate(operation_.method, std::move(place_.target), nullptr);
    place_.route = &routes.defaults;
    return is_certain(is_in_doubt);
  }

  bool is_certain(bool is_in_doubt) const {
    const bool may_be_encoded = operation_.path.find("%2F") != std::string::npos;
    return !may_be_encoded && (!is_in_doubt || is_own(*place_.route));
  }

  /// Learns the parts that the key was made of, unless the route now makes keys in another way.
  void read_key(const Route& route) {
    if (!operation_.key || operation_.has_spare_key) {
      return;
    }
    const std::string& scheme = operation_.key_scheme;
    if (scheme.empty() || scheme.starts_with("{header:Idempotency-Key} within ")) {
      learnt_.emplace_back(Part{Part::Source::header, std::string(key_header)},
                           operation_.key->text);
    } else if (route.key_from && scheme == route.key_scheme() &&
               (operation_.version != Version::first || route.transient_key_header.empty())) {
      take_apart(*route.key_from, operation_.key->text);
    }
  }

  void take_apart(const Template& pattern, std::string_view key) {
    std::vector<std::string> texts(1);
    std::vector<const Part*> unknowns;
    for (const Template::Piece& piece : pattern.pieces) {
      if (piece.source == Template::Source::part) {
        unknowns.push_back(&piece.part);
        texts.emplace_back();
      } else if (const auto value = Template::value_of(piece, input())) {
        texts.back() += *value;
      } else {
        return;
      }
    }
    std::size_t index = 0;
    for (std::string& value : values_between(key, texts)) {
      if (const Part& part = *unknowns[index++]; !value.empty()) {
        learnt_.emplace_back(part, std::move(value));
      }
    }
  }

  Template::Input input() const { return {parts_, place_, operation_.fence()}; }

  /// Puts what the key tells in the place of parts that are not kept. False if one is left.
  bool complete(Template& pattern, bool is_url) const {
    for (Template::Piece& piece : pattern.pieces) {
      if (tells(piece)) {
        continue;
      }
      const auto found = std::ranges::find_if(
          learnt_, [&](const auto& each) { return is_same_part(each.first, piece.part); });
      if (found == learnt_.end()) {
        return false;
      }
      piece = {Template::Source::text, is_url ? percent_encode(found->second) : found->second};
    }
    return true;
  }

  Recalled fill_in(const Route& route, ProbeRule rule) const {
    const auto lack_in = [](const Template& pattern) {
      return fmt::format("{} needs more than the path, the key and what keep_request has kept",
                         quote(pattern.text));
    };
    if (!complete(rule.get, true)) {
      return {&route, std::nullopt, lack_in(rule.get)};
    }
    Recalled recalled{&route};
    for (ProbeRule::Match& each : rule.match) {
      recalled.flaw = complete(each.value, false) ? recalled.flaw : lack_in(each.value);
    }
    recalled.plan = plan_probe(rule, parts_, place_, operation_.fence());
    if (rule.applied_if == AppliedIf::changed) {
      recalled.flaw = R"(a probe with applied_if = "changed" must be there before the write)";
    } else if (!recalled.plan || recalled.plan->match.size() < rule.match.size()) {
      recalled.flaw =
          recalled.flaw.empty() ? "the request lacks a value that the probe needs" : recalled.flaw;
    }
    return recalled;
  }

  const Operation& operation_;
  const Excerpt nothing_{.is_cut = true};
  const Excerpt& kept_;
  const Headers headers_;
  const Parts parts_;
  Place place_;
  std::vector<std::pair<Part, std::string>> learnt_;
};

}  // namespace

Recalled recall_probe(const Operation& operation, const Routes& routes) {
  if (const auto url = OriginUrl::parse(operation.origin); url && is_local(*url)) {
    return {.flaw = "a command or a local tool cannot be probed"};
  }
  const Routes& own = routes.for_target(operation.origin);
  if (!operation.origin.empty() && !own.defaults.origin) {
    return {.flaw = "its origin is not in the settings any more"};
  }
  return Recollection(operation).probe(own);
}

}  // namespace picket
