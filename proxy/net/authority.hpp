#pragma once

#include <map>
#include <memory>
#include <string>

#include "proxy/net/tls.hpp"

struct evp_pkey_st;
struct x509_st;

namespace picket::net {

/// A certificate authority that lasts as long as this object. Its key is only ever in memory, in a
/// part that is left out of core dumps and, where the limits allow it, out of swap.
class Authority {
 public:
  Authority();

  /// Its certificate.
  std::string pem() const;
  /// For a server of HTTP/1.1 with a certificate for `host`, a name or an address. One of
  /// loopback's names gets them all.
  TlsContext server_for(const std::string& host);

 private:
  std::shared_ptr<evp_pkey_st> key_;
  std::shared_ptr<x509_st> certificate_;
  std::map<std::string, TlsContext> servers_;
};

}  // namespace picket::net
