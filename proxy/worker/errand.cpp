#include "proxy/worker/errand.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

namespace picket::worker {
namespace {

/// One message: descriptors, or a failure.
struct Parcel {
  static constexpr std::size_t most_descriptors = 253;  // the kernel's limit

  std::optional<Failure> failure;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(most_descriptors * sizeof(int))> control{};
  iovec vector{&failure, sizeof failure};
  msghdr message{.msg_iov = &vector, .msg_iovlen = 1};
};

void send_parcel(int socket, std::optional<Failure> failure, const std::vector<net::File>& opened) {
  Parcel parcel{.failure = failure};
  if (const std::size_t count = failure ? 0 : opened.size(); count > 0) {
    invariant(count <= Parcel::most_descriptors, "an errand's descriptors fit one message");
    parcel.message.msg_control = parcel.control.data();
    parcel.message.msg_controllen = CMSG_SPACE(count * sizeof(int));
    cmsghdr* const header = CMSG_FIRSTHDR(&parcel.message);
    header->cmsg_len = CMSG_LEN(count * sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    for (std::size_t index = 0; index < count; ++index) {
      const int descriptor = opened[index].get();
      std::memcpy(CMSG_DATA(header) + index * sizeof(int), &descriptor, sizeof(int));
    }
  }
  ::sendmsg(socket, &parcel.message, MSG_NOSIGNAL);
}

Descriptors receive_parcel(int socket) {
  Parcel parcel;
  parcel.message.msg_control = parcel.control.data();
  parcel.message.msg_controllen = parcel.control.size();
  if (TEMP_FAILURE_RETRY(::recvmsg(socket, &parcel.message, MSG_CMSG_CLOEXEC)) <= 0) {
    return Error{"a child process has ended without an answer"};
  }
  std::vector<net::File> files;
  const cmsghdr* const header = CMSG_FIRSTHDR(&parcel.message);
  for (std::size_t at = 0; header != nullptr && CMSG_LEN(at) < header->cmsg_len;
       at += sizeof(int)) {
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(header) + at, sizeof(int));
    files.emplace_back(descriptor);
  }
  if ((parcel.message.msg_flags & MSG_CTRUNC) != 0) {
    return Error{"too many files are open"};
  }
  if (const std::optional<Failure>& failure = parcel.failure) {
    return Error{fmt::format("cannot {}: {}", failure->action, ::strerrordesc_np(failure->cause))};
  }
  return files;
}

}  // namespace

Descriptors in_child(const Errand& errand) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return Error{net::last_error()};
  }
  const net::File ours(ends[0]);
  net::File theirs(ends[1]);
  std::vector<net::File> opened;
  opened.reserve(Parcel::most_descriptors);
  const pid_t child = ::fork();
  if (child < 0) {
    return Error{"cannot start a process: " + net::last_error()};
  }
  if (child == 0) {
    send_parcel(theirs.get(), errand(opened), opened);
    ::_exit(0);
  }
  theirs = net::File();
  Descriptors result = receive_parcel(ours.get());
  TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  return result;
}

}  // namespace picket::worker
