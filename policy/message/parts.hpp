#pragma once

#include <forward_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <typeindex>
#include <utility>
#include <variant>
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
  bool is_awaited = false;       // nothing of it has been read yet

  bool is_visible() const { return bytes.size() == size; }
};

/// Why a part of a message has no value.
struct Gap {
  enum class Kind : std::uint8_t {
    missing,    // the message has no such part
    empty,      // it has one, with nothing in it
    doubtful,   // it is repeated, or in a body that cannot be read
    conflict,   // the body and the query differ in it
    too_large,  // it is in a body too large to look into
    awaited,    // it is in a body that has not been read yet
  };

  Kind kind;
  std::string cause;

  static Gap of_large_body();

  bool is_absence() const { return kind == Kind::missing || kind == Kind::empty; }

  /// The refusal that says `what` cannot be done, and why. It has `code`, unless the whole request
  /// is to blame.
  Refusal refusal(Code code, std::string_view what) const;
};

class Parts;

/// What a part holds: text, or JSON.
using Value = std::variant<std::string, ExactJson>;

/// Names something in a message, as header:X-Tenant or json:/items/0/id does.
struct Part {
  enum class Source : std::uint8_t {
    header,
    query,
    json,
    form,
    field,
    cookie,
    set_cookie,  // a cookie of an answer
    body,
    protocol,
  };

  Source source;
  std::string name;
  std::optional<JsonPointer> pointer;  // into the JSON that the rest names
  bool is_optional = false;            // if it is missing, it is empty

  /// For Source::protocol: what `Parts::find` gives.
  Result<Value, Gap> (*find)(const Part& part, const Parts& message,
                             std::string_view query) = nullptr;

  /// Nothing if `text` is of no form that all protocols have.
  static Result<std::optional<Part>> parse(std::string_view text);

  bool is_in_body() const {
    return source != Source::header && source != Source::query && source != Source::cookie &&
           source != Source::set_cookie;
  }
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
  /// Whether servers may differ on its media type, as that is repeated or runs on.
  bool has_doubtful_type() const;
  /// All the values that a form of either kind has for the field; none if the body is no form.
  Result<std::vector<std::string>, Gap> form_values(std::string_view name) const;

  /// The part's one value, before its pointer is followed. `query` is that of the target that is
  /// being routed.
  Result<Value, Gap> find(const Part& part, std::string_view query) const;

  /// The part's one value as text, which is empty only if the part is optional.
  /// The digest of a JSON object or array leaves out what is `ignored`.
  Result<std::string, Gap> get(const Part& part, std::string_view query = {},
                               std::span<const JsonPointer> ignored = {}) const;

  /// The message's one `T`, which the first call makes from its arguments. A protocol keeps what it
  /// has parsed in this way.
  template <class T, class... Arguments>
  T& once(Arguments&&... arguments) const {
    for (const auto& [type, made] : kept_) {
      if (type == typeid(T)) {
        return *static_cast<T*>(made.get());
      }
    }
    const auto made = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    kept_.emplace_front(typeid(T), made);
    return *made;
  }

 private:
  const Headers& headers_;
  Body body_;
  mutable std::optional<std::string> media_type_;
  mutable std::optional<Result<std::string, Gap>> decoded_;
  mutable std::optional<Result<ExactJson>> json_;
  mutable std::optional<Result<std::vector<FormPart>, Gap>> form_parts_;
  mutable std::forward_list<std::pair<std::type_index, std::shared_ptr<void>>> kept_;
};

}  // namespace picket
