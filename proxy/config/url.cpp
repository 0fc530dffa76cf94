#include "proxy/config/url.hpp"

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "policy/base/text.hpp"

namespace picket::config {

Result<Upstream> parse_server_url(std::string_view text) {
  const auto url = boost::urls::parse_uri(trim(text));
  const bool is_tls = url && url->scheme_id() == boost::urls::scheme::https;
  if (!url || (!is_tls && url->scheme_id() != boost::urls::scheme::http) ||
      url->encoded_host().empty()) {
    return Error{"must be a URL like http://127.0.0.1:9000 or https://api.example.com/v1"};
  }
  if (url->has_userinfo() || url->has_query() || url->has_fragment()) {
    return Error{"the URL cannot have a user, a password, a query or a fragment"};
  }
  if (url->has_port() && url->port_number() == 0) {
    return Error{"the URL's port must be from 1 to 65535"};
  }
  const std::uint16_t usual_port = is_tls ? 443 : 80;
  Upstream upstream{
      .is_tls = is_tls,
      .host = url->host_address(),
      .port = url->has_port() ? url->port_number() : usual_port,
      .authority = std::string(url->encoded_host_and_port()),
      .base_path = std::string(url->encoded_path()),
  };
  upstream.base_path.erase(upstream.base_path.find_last_not_of('/') + 1);
  return upstream;
}

}  // namespace picket::config
