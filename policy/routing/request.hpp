#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "policy/base/units.hpp"
#include "policy/json/exact.hpp"
#include "policy/message/message.hpp"
#include "policy/refusal.hpp"
#include "policy/routing/carrier.hpp"
#include "policy/routing/route.hpp"

namespace picket {

inline constexpr std::string_view token_header = "Fencing-Token";
inline constexpr std::string_view fence_header = "Fencing-Name";
inline constexpr std::string_view access_header = "Picket-Access";
inline constexpr std::string_view form_type = "application/x-www-form-urlencoded";

bool is_json_type(std::string_view media_type);

/// Whether a request with this method may change anything.
bool is_write(std::string_view method);

/// A request's body, as far as the rules can look into it. It does not own the bytes.
class RequestBody {
 public:
  static constexpr std::uint64_t max_visible = 8 * mib;

  RequestBody() = default;

  /// `bytes` is the whole body, or empty if `size` is over `max_visible`.
  RequestBody(std::uint64_t size, std::string_view bytes) : size_(size), bytes_(bytes) {}

  std::uint64_t size() const { return size_; }
  bool is_visible() const { return bytes_.size() == size_; }
  std::string_view bytes() const { return bytes_; }

  /// Parses on first use.
  const Result<ExactJson>& json() const;

 private:
  std::uint64_t size_ = 0;
  std::string_view bytes_;
  mutable std::optional<Result<ExactJson>> json_;
};

/// A request as the rules see it.
struct Request {
  RequestHead head;
  Place place;
  RequestBody body;
  std::optional<Carried> carried;
  std::optional<Target> destination;  // of a MOVE or a COPY

  const Route& route() const { return *place.route; }
  bool has_token() const { return carried || head.headers.has(token_header); }
  bool asks_for_websocket() const;

  /// Finds the route. `routes` must outlive the request.
  static Checked<Request> locate(RequestHead& head, const Routes& routes);
};

}  // namespace picket
