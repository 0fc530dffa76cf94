#include "policy/message/excerpt.hpp"

#include "policy/message/parts.hpp"

namespace picket {

Excerpt Excerpt::of(std::string_view query, const Parts& request, std::uint64_t most_bytes) {
  const auto text = request.text();
  const std::string_view body = text ? *text : request.body().bytes;
  const std::string_view kept_query = query.substr(0, most_bytes);
  const std::string_view kept_body = shorten(body, most_bytes - kept_query.size());
  return {std::string(kept_query), std::string(kept_body),
          kept_query.size() + kept_body.size() <
              query.size() + (text ? text->size() : request.body().size),
          std::string(request.headers().get("Content-Type").value_or(""))};
}

}  // namespace picket
