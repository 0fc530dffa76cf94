#include "policy/protocols/graphql/envelope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "policy/base/digest.hpp"
#include "policy/base/percent.hpp"
#include "policy/base/text.hpp"
#include "policy/json/flaws.hpp"
#include "policy/message/gaps.hpp"

namespace picket::graphql {
namespace {

using Source = Parameters::Source;

/// `operations` is where an upload has the JSON that would otherwise be its body.
constexpr auto parameter_names = std::to_array<std::string_view>(
    {"query", "operationName", "variables", "extensions", "operations"});

/// Servers find a stored document by these, and Rails finds a batch in _json.
constexpr auto other_ways = std::to_array<std::string_view>(
    {"id", "docid", "documentid", "queryid", "queryhash", "operationid", "persistedquery", "json"});

bool is_parameter(std::string_view name) { return std::ranges::count(parameter_names, name) > 0; }

/// Whether some server takes this for a way to choose what it runs. Frameworks ignore a name's case
/// and its marks, and take a[b] for a member of a.
bool may_choose(std::string_view name) {
  std::string letters(name.substr(0, name.find('[', 1)));
  std::erase_if(letters, [](char c) { return to_lower(c) < 'a' || to_lower(c) > 'z'; });
  return is_one_of(letters, parameter_names) || is_one_of(letters, other_ways);
}

void doubt_if_choosing(Parameters& parameters, std::string_view name) {
  if (may_choose(name)) {
    parameters.doubt = Error{fmt::format("a server may choose the operation by {}", quote(name))};
  }
}

void add_extensions(Parameters& parameters, const Result<ExactJson>& extensions) {
  if (!extensions) {
    parameters.doubt = Error{"the extensions cannot be read: " + extensions.error().message};
    return;
  }
  for (const ExactJson& member : extensions->children()) {
    if (const auto hash = member.member("sha256Hash"); hash && member.name() == "persistedQuery") {
      parameters.hashes.emplace_back(hash->text());
    } else {
      doubt_if_choosing(parameters, member.name());
    }
  }
}

void add_text(Parameters& parameters, std::string_view name, std::string_view text, Source source) {
  if (text.empty()) {
    return;
  }
  if (name == "query" || name == "operationName") {
    (name == "query" ? parameters.documents : parameters.operation_names)
        .push_back({std::string(text), source});
  } else if (name == "variables") {
    parameters.variables.emplace_back(ExactJson::parse(text), source);
  } else if (name == "extensions") {
    add_extensions(parameters, ExactJson::parse(text));
  } else {
    doubt_if_choosing(parameters, name);
  }
}

void add_object(Parameters& parameters, const ExactJson& object) {
  if (object.kind() != ExactJson::Kind::object) {
    parameters.doubt = Error{"the operation is not given as a JSON object"};
    return;
  }
  for (const ExactJson& member : object.children()) {
    if (member.kind() == ExactJson::Kind::string) {
      add_text(parameters, member.name(), member.text(), Source::json);
    } else if (member.name() == "variables") {
      parameters.variables.emplace_back(member, Source::json);
    } else if (member.name() == "extensions") {
      add_extensions(parameters, member);
    } else if (member.kind() != ExactJson::Kind::null) {
      doubt_if_choosing(parameters, member.name());
    }
  }
}

/// In a wide or a shifting character set, the same bytes are another document.
bool has_foreign_charset(const Headers& headers) {
  constexpr auto like_ascii =
      std::to_array<std::string_view>({"utf-8", "utf8", "us-ascii", "iso-8859-1"});
  return std::ranges::any_of(
      split(headers.get("Content-Type").value_or(""), ';'), [&](std::string_view parameter) {
        const auto [name, value] = cut(parameter, '=');
        return iequals(trim(name), "charset") && !is_one_of(unquoted(trim(value)), like_ascii);
      });
}

bool starts_like_form(std::string_view text) { return is_http_token(text.substr(0, 1)); }

class Envelope {
 public:
  Envelope(const Parts& request, std::string_view query) {
    add_form(query, Source::target);
    if (request.body().size > 0) {
      add_body(request);
    }
  }

  Result<std::vector<Parameters>, Gap> open() && {
    if (gap_) {
      return *gap_;
    }
    if (!own_.is_empty() && !batch_.empty()) {
      own_.doubt = Error{"the request has both a batch and an operation"};
    }
    if (!own_.is_empty()) {
      batch_.push_back(std::move(own_));
    }
    return std::move(batch_);
  }

 private:
  void add_body(const Parts& request) {
    const std::string& type = request.media_type();
    if (request.has_doubtful_type()) {
      gap_ = gaps::doubtful_type();
    } else if (!request.text()) {
      gap_ = request.text().error();
    } else if (type == multipart_form_type) {
      add_upload(request.form_parts());
    } else if (type == "application/graphql") {
      add_text(own_, "query", *request.text(), Source::target);  // which has its other parameters
    } else if (type == form_type || type.empty()) {
      // `curl -d` sends JSON as a form, and Rack takes a body with no type for one.
      add_form(*request.text(), Source::form);
      if (type.empty() || !starts_like_form(*request.text())) {
        add_json(request.json());
      }
    } else {
      add_json(request.json());
    }
    if (has_foreign_charset(request.headers())) {
      own_.doubt = Error{"the body's charset is not UTF-8"};
    }
  }

  void add_form(std::string_view encoded, Source source) {
    for (; !encoded.empty(); encoded = cut(encoded, '&').second) {
      for (const FormField& field : parse_form(cut(encoded, '&').first)) {
        add_field(field.name, field.value.value_or(""), source);
      }
    }
  }

  void add_upload(const Result<std::vector<FormPart>, Gap>& parts) {
    if (!parts) {
      gap_ = parts.error();
      return;
    }
    for (const FormPart& part : *parts) {
      add_field(part.name, part.content, Source::form);
    }
  }

  void add_field(const std::string& name, std::string_view value, Source source) {
    if (is_parameter(name) && !seen_.emplace(name, source).second) {
      gap_ = Gap{Gap::Kind::doubtful, fmt::format("the parameter {} is repeated", name)};
    } else if (name == "operations" && source == Source::form) {
      add_json(ExactJson::parse(value));
    } else {
      add_text(own_, name, value, source);
    }
  }

  void add_json(const Result<ExactJson>& json) {
    if (!json && is_disputed(json.error())) {
      gap_ = Gap{Gap::Kind::doubtful, json.error().message};
    } else if (!json) {
      own_.doubt = json.error();
    } else if (json->kind() != ExactJson::Kind::array) {
      add_object(own_, *json);
    } else if (json->at({.steps = {std::to_string(max_batch)}})) {
      gap_ = Gap{Gap::Kind::doubtful, fmt::format("the batch has over {} operations", max_batch)};
    } else {
      for (const ExactJson& element : json->children()) {
        add_object(batch_.emplace_back(), element);
      }
    }
  }

  Parameters own_;
  std::vector<Parameters> batch_;
  std::set<std::pair<std::string, Source>> seen_;
  std::optional<Gap> gap_;
};

Result<std::string_view> agreed(const std::vector<Parameters::Text>& all, std::string_view name) {
  const auto differs = [&](const Parameters::Text& each) { return each.text != all.front().text; };
  if (std::ranges::any_of(all, differs)) {
    return Error{fmt::format("the request gives {} in two places, which differ", name)};
  }
  return all.empty() ? std::string_view() : all.front().text;
}

}  // namespace

Result<std::string_view> Parameters::sole_document() const {
  if (doubt) {
    return *doubt;
  }
  if (documents.empty()) {
    return Error{"the request has no document"};
  }
  const auto is_foreign = [&](const std::string& hash) {
    return !iequals(hash, sha256(documents.front().text).hex());
  };
  if (std::ranges::any_of(hashes, is_foreign)) {
    return Error{"the persisted query's hash is not that of the document"};
  }
  return agreed(documents, "query");
}

Result<std::string_view> Parameters::sole_operation_name() const {
  return agreed(operation_names, "operationName");
}

Result<std::optional<ExactJson>> Parameters::sole_variables() const {
  if (variables.empty()) {
    return std::nullopt;
  }
  const auto& [json, source] = variables.front();
  if (variables.size() > 1 || documents.size() != 1 || source != documents.front().source) {
    return Error{"the variables and the document are not in one place"};
  }
  if (!json) {
    return Error{"the variables cannot be read: " + json.error().message};
  }
  if (json->kind() != ExactJson::Kind::object && json->kind() != ExactJson::Kind::null) {
    return Error{"the variables are not an object"};
  }
  return *json;
}

Result<std::vector<Parameters>, Gap> open_envelope(const Parts& request, std::string_view query) {
  return Envelope(request, query).open();
}

}  // namespace picket::graphql
