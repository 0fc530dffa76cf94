#include "proxy/worker/errand.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

namespace picket::worker {
namespace {

/// One message: "+" with descriptors, or "-" and an error's text.
struct Parcel {
  static constexpr std::size_t most_descriptors = 253;  // the kernel's limit

  std::array<char, 512> text{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(most_descriptors * sizeof(int))> control{};
  iovec vector{text.data(), text.size() - 1};
  msghdr message{.msg_iov = &vector, .msg_iovlen = 1};
};

void send_parcel(int socket, const Descriptors& result) {
  Parcel parcel;
  const std::string text = result ? "+" : '-' + result.error().message;
  parcel.vector.iov_len = text.copy(parcel.text.data(), parcel.vector.iov_len);
  if (const std::size_t count = result ? result->size() : 0; count > 0) {
    invariant(count <= Parcel::most_descriptors, "an errand's descriptors fit one message");
    parcel.message.msg_control = parcel.control.data();
    parcel.message.msg_controllen = CMSG_SPACE(count * sizeof(int));
    cmsghdr* const header = CMSG_FIRSTHDR(&parcel.message);
    header->cmsg_len = CMSG_LEN(count * sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    for (std::size_t index = 0; index < count; ++index) {
      const int descriptor = (*result)[index].get();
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
  if (parcel.text.front() != '+') {
    return Error{&parcel.text[1]};
  }
  return files;
}

}  // namespace

Descriptors in_child(const std::function<Descriptors()>& errand) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return Error{net::last_error()};
  }
  const net::File ours(ends[0]);
  net::File theirs(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) {
    return Error{"cannot start a process: " + net::last_error()};
  }
  if (child == 0) {
    send_parcel(theirs.get(), errand());
    ::_exit(0);
  }
  theirs = net::File();
  Descriptors result = receive_parcel(ours.get());
  TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  return result;
}

}  // namespace picket::worker
