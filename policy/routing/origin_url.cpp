#include "policy/routing/origin_url.hpp"

#include <fmt/core.h>

#include "policy/base/text.hpp"
#include "policy/message/target.hpp"
#include "policy/routing/local.hpp"

namespace picket {
namespace {

/// The node looks a captured label up, and stores it, so it holds nothing that a name may not.
bool is_host_label(std::string_view text) {
  constexpr std::size_t longest = 63;
  return !text.empty() && text.size() <= longest &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string_view::npos;
}

bool is_origin_host(std::string_view host) {
  if (host.starts_with('[')) {
    return host.ends_with(']') && host.find(':') != std::string_view::npos &&
           host.find_first_not_of("0123456789abcdef:.", 1) == host.size() - 1;
  }
  return std::ranges::all_of(split(host, '.'), is_host_label);
}

bool is_server_name(std::string_view name) {
  return !name.empty() && name.size() <= 128 &&
         lowercase(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.@/") ==
             std::string::npos;
}

}  // namespace

Result<OriginUrl> OriginUrl::parse(std::string_view text) {
  OriginUrl url;
  if (text == command_origin || text.starts_with(stdio_scheme)) {
    if (text != command_origin && !is_server_name(text.substr(stdio_scheme.size()))) {
      return Error{"a server's name must be 1 to 128 ASCII letters, digits and signs of -_.@/"};
    }
    url.text_ = text;
    return url;
  }
  url.is_tls_ = istarts_with(text, "https://");
  if (!url.is_tls_ && !istarts_with(text, "http://")) {
    return Error{"must be a URL like https://api.example.com, or stdio:NAME"};
  }
  text.remove_prefix(text.find('/') + 2);
  text.remove_suffix(text.ends_with('/') ? 1 : 0);
  if (text.find_first_of("/?#@") != std::string_view::npos) {
    return Error{"must have only a scheme, a host and a port; a path belongs in [[origin.route]]"};
  }
  // The capture is read as a label of one letter.
  std::string plain(text);
  const std::size_t open = text.find('{');
  const std::size_t close = text.find('}');
  if (open < close && close != std::string_view::npos) {
    url.capture_ = text.substr(open + 1, close - open - 1);
    plain.replace(open, close - open + 1, "x");
  }
  const auto server = HostPort::of_authority(plain, url.is_tls_);
  const std::string host = host_name(plain);
  if (!server || server->port == 0 || !is_origin_host(host)) {
    return Error{
        "must have a host of ASCII letters, digits and hyphens, in which one label may be a "
        "capture like {bucket}, and no port but one from 1 to 65535"};
  }
  url.port_ = server->port;
  if (open == std::string_view::npos) {
    url.before_ = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
    url.text_ = url.url("");
    return url;
  }
  url.before_ = host.substr(0, open);
  url.after_ = host.substr(std::min(open + 1, host.size()));
  // With no name after it, a capture would let a request choose any machine.
  const std::string_view last = std::string_view(host).substr(host.rfind('.') + 1);
  if (!is_host_label(lowercase(url.capture_)) || (open > 0 && !url.before_.ends_with('.')) ||
      !url.after_.starts_with('.') || last.front() < 'a') {
    return Error{
        "a capture must be a whole label, with a domain after it, as in "
        "https://{bucket}.s3.amazonaws.com"};
  }
  url.text_ = url.url("");
  return url;
}

bool OriginUrl::has(const HostPort& server) const {
  if (server.port != port_ || capture_.empty()) {
    return server.port == port_ && !is_local(*this) && server == HostPort::of(before_, port_);
  }
  const std::string_view name = server.name;
  const std::size_t fixed = before_.size() + after_.size();
  return name.size() > fixed && name.starts_with(before_) && name.ends_with(after_) &&
         is_host_label(name.substr(before_.size(), name.size() - fixed));
}

bool OriginUrl::has_under_any_scheme(const HostPort& server) const {
  const bool is_other_default =
      is_tls_ ? port_ == 443 && server.port == 80 : port_ == 80 && server.port == 443;
  return has(is_other_default ? HostPort{server.name, port_} : server);
}

bool OriginUrl::has_same_servers(const OriginUrl& other) const {
  if (is_local(*this)) {
    return text_ == other.text_;
  }
  return HostPort::of(before_, port_) == HostPort::of(other.before_, other.port_) &&
         after_ == other.after_;
}

std::string OriginUrl::label(std::string_view authority) const {
  if (capture_.empty()) {
    return "";
  }
  return authority.size() <= before_.size()
             ? '{' + capture_ + '}'
             : lowercase(cut(authority.substr(before_.size()), '.').first);
}

std::string OriginUrl::host(std::string_view authority) const {
  return before_ + label(authority) + after_;
}

std::string OriginUrl::authority(std::string_view authority) const {
  const bool is_ipv6 = before_.find(':') != std::string::npos;
  const std::string name = is_ipv6 ? '[' + before_ + ']' : host(authority);
  return port_ == (is_tls_ ? 443 : 80) ? name : fmt::format("{}:{}", name, port_);
}

std::string OriginUrl::url(std::string_view authority) const {
  return is_local(*this) ? text_ : (is_tls_ ? "https://" : "http://") + this->authority(authority);
}

}  // namespace picket
