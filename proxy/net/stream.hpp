#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"
#include "proxy/net/file.hpp"
#include "proxy/net/loop.hpp"
#include "proxy/net/tls.hpp"

namespace picket::net {

enum class Io : std::uint8_t { ok, blocked, closed, failed };

struct Moved {
  Io status;
  std::size_t bytes = 0;
};

/// A TCP connection, plain or with TLS.
///
/// Reads and writes never wait. After one is `blocked`, the caller awaits `changed` and tries
/// again. Nothing is under way in between, so a wait that has timed out loses no byte, and one
/// coroutine can serve both directions, or two streams.
class Stream {
 public:
  /// Takes over a connected socket.
  static Result<Stream> adopt(File socket);

  Stream(Stream&&) noexcept = default;
  Stream& operator=(Stream&&) = delete;
  ~Stream();

  /// Shakes hands as a client if `server` is given, else as a server. `received` is what has been
  /// read of the handshake already.
  Async<std::optional<Error>> start_tls(const TlsContext& context, const Address* server,
                                        Deadline deadline, std::string_view received = {});

  Moved read(std::span<char> buffer);
  /// Whether a read is sure to be `blocked`, and so needs no buffer.
  bool is_drained() const;

  /// After `blocked`, the next write must start with the same bytes.
  Moved write(std::span<const std::string_view> parts);

  /// Waits until a blocked read or write may go on. It can wake for nothing.
  Waker::Awaiter changed(Deadline deadline);

  /// The same for this stream or `other`.
  Async<bool> changed_or(Stream& other, Deadline deadline);

  /// Whether the peer has neither sent nor closed since the last read. Asks the kernel.
  bool is_quiet();

  /// Whether the event loop has seen the peer close its side. Safe from any thread while the stream
  /// exists.
  bool has_peer_left() const;
  /// Calls `tell` once, when that is so or at once. Null takes it back.
  void on_leaving(std::function<void()> tell);
  /// As user_of_peer, which is asked only until it knows.
  std::optional<std::uint32_t> peer_user();

  void close_sending();

  /// Makes the coming close a reset, so that the peer cannot take it for the end of a body.
  void close_abruptly();

  bool is_tls() const;

  /// Why the last read or write failed.
  const std::string& error() const;
  /// Whether that was the server's refusal of the handshake, so that it has read nothing.
  bool was_refused() const;

 private:
  struct State;

  explicit Stream(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace picket::net
