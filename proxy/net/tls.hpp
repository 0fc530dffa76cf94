#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"
#include "policy/message/handshake.hpp"
#include "proxy/net/address.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace picket::net {

/// Certificates and settings for TLS 1.2 and later. Copies share them, across threads too.
class TlsContext {
 public:
  static Result<TlsContext> for_server(const std::string& cert_file, const std::string& key_file);

  /// Trusts the system's CAs, and those in `ca_file` unless that is empty.
  static Result<TlsContext> for_client(const std::string& ca_file);

  /// Has it show this certificate to its peers.
  std::optional<Error> identify(const std::string& cert_file, const std::string& key_file);

  static std::optional<Error> check_ca_file(const std::string& ca_file);

  ssl_ctx_st* get() const { return context_.get(); }
  bool operator==(const TlsContext&) const = default;

 private:
  friend class Authority;

  explicit TlsContext(ssl_ctx_st* context);

  std::shared_ptr<ssl_ctx_st> context_;
};

/// OpenSSL on a non-blocking socket. Unlike asio::ssl::stream it has no operation under way while
/// it waits, so a read that has timed out can be taken up again, which lingering depends on.
class TlsSession {
 public:
  enum class Status : std::uint8_t { ok, wants_read, wants_write, closed, failed };

  struct Step {
    Status status;
    std::size_t bytes = 0;
  };

  /// A client if `server` is given, whose name and chain it then verifies.
  TlsSession(const TlsContext& context, int socket, const Address* server);

  /// Has it read these bytes before the socket's.
  void put_back(std::string_view bytes);

  Step handshake();
  Step read(std::span<char> buffer);
  Step write(std::string_view bytes);
  void send_close_notify();

  const std::string& error() const { return error_; }
  /// For a client whose read has failed.
  TlsFailure failure() const;

 private:
  Step conclude(int result, std::size_t bytes);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::string error_;
  std::optional<std::uint8_t> alert_;
  bool has_read_data_ = false;
};

}  // namespace picket::net
