#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "policy/base/digest.hpp"
#include "policy/base/units.hpp"
#include "policy/json/exact.hpp"
#include "policy/message/message.hpp"
#include "policy/message/multipart.hpp"
#include "policy/refusal.hpp"

namespace picket {

inline constexpr std::string_view form_type = "application/x-www-form-urlencoded";
inline constexpr std::string_view multipart_form_type = "multipart/form-data";

bool is_json_type(std::string_view media_type);

/// A body as it was sent. It does not own its bytes.
struct Body {
  /// The rules look into no larger one.
  static constexpr std::uint64_t max_visible = 8 * mib;

  std::uint64_t size = 0;
  std::string_view bytes;        // all of them, or only as many from the start as are at hand
  std::optional<Digest> digest;  // by its protocol's hasher, if that saw it arrive

  bool is_visible() const { return bytes.size() == size; }
};

/// Why a part of a message has no value.
struct Gap {
  enum class Kind : std::uint8_t {
    missing,    // the message has no such part
    doubtful,   // it is empty, repeated, or in a body that cannot be read
    too_large,  // it is in a body too large to look into
  };

  Kind kind;
  std::string cause;

  /// The refusal that says `what` cannot be done, and why, with `code` unless the body's size is to
  /// blame.
  Refusal refusal(Code code, std::string_view what) const;
};

/// Names something in a message, as header:X-Tenant or json:/items/0/id does.
struct Part {
  enum class Source : std::uint8_t { header, query, json, form };

  Source source;
  std::string name;
  JsonPointer pointer;  // for Source::json

  /// Nothing if `text` is not of that form.
  static Result<std::optional<Part>> parse(std::string_view text);

  bool is_in_body() const { return source == Source::json || source == Source::form; }
};

/// The one way to look into a request or an answer. However many rules ask, its body is decoded and
/// parsed once. The headers and the body's bytes must outlive it.
class Parts {
 public:
  explicit Parts(const Headers& headers, Body body = {}) : headers_(headers), body_(body) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  const Headers& headers() const { return headers_; }
  const Body& body() const { return body_; }
  const std::string& media_type() const;

  /// The body without its codings.
  Result<std::string_view, Gap> text() const;
  const Result<ExactJson>& json() const;
  /// Those of a multipart/form-data body.
  const Result<std::vector<FormPart>, Gap>& form_parts() const;

  bool is_form() const { return media_type() == form_type || media_type() == multipart_form_type; }
  /// All the values that a form of either kind has for the field; none if the body is no form.
  Result<std::vector<std::string>, Gap> form_values(std::string_view name) const;

  /// The part's one value, which is not empty. `query` is that of the target that is being routed.
  /// The digest of a JSON object or array leaves out what is `ignored`.
  Result<std::string, Gap> get(const Part& part, std::string_view query = {},
                               std::span<const JsonPointer> ignored = {}) const;

 private:
  Result<std::string, Gap> from_json(const JsonPointer& pointer,
                                     std::span<const JsonPointer> ignored) const;

  const Headers& headers_;
  Body body_;
  mutable std::optional<std::string> media_type_;
  mutable std::optional<Result<std::string, Gap>> decoded_;
  mutable std::optional<Result<ExactJson>> json_;
  mutable std::optional<Result<std::vector<FormPart>, Gap>> form_parts_;
};

}  // namespace picket
