#include "sluice/connect/python/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <system_error>

#include "sluice/base/units.hpp"

namespace sluice::connect::python {
namespace {

struct PacketHeader {
  Packet kind;
  std::uint64_t size;
};

template <class T>
std::string_view as_text(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The bytes that a call has moved. There are none if it has run out of time.
std::size_t moved_by(ssize_t result, WhileWaiting waiting) {
  if (result > 0) return static_cast<std::size_t>(result);
  if (result == 0 || errno == EPIPE || errno == ECONNRESET) throw ChannelClosed();
  if (errno != EAGAIN && errno != EINTR)
    throw std::system_error(errno, std::generic_category(), "cannot talk to a Python process");
  waiting();
  return 0;
}

}  // namespace

Channel::Channel(io::Descriptor& theirs) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a socket for a Python process");
  socket_ = io::Descriptor(ends[0]);
  theirs = io::Descriptor(ends[1]);

  // A whole batch should fit, so that its sender need not wait. The system may grant less.
  constexpr int kBuffer = 4 * kMiB;
  for (const int end : ends) ::setsockopt(end, SOL_SOCKET, SO_SNDBUF, &kBuffer, sizeof kBuffer);
  constexpr timeval kPatience{.tv_sec = 0, .tv_usec = 50'000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(socket_.number(), SOL_SOCKET, option, &kPatience, sizeof kPatience);
}

void Channel::write(std::string_view bytes, WhileWaiting waiting) {
  while (!bytes.empty())
    bytes.remove_prefix(moved_by(::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL), waiting));
}

void Channel::read(std::span<char> into, WhileWaiting waiting) {
  while (!into.empty())
    into = into.subspan(moved_by(::recv(socket_.number(), into.data(), into.size(), MSG_WAITALL), waiting));
}

void Channel::send(Packet kind, std::string_view payload, WhileWaiting waiting) {
  write(as_text(PacketHeader{kind, payload.size()}), waiting);
  write(payload, waiting);
}

void Channel::send(const io::Descriptor& descriptor) {
  const int number = descriptor.number();
  char carrier = 0;
  iovec data{&carrier, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof number)> control{};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  cmsghdr* const rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof number);
  std::memcpy(CMSG_DATA(rights), &number, sizeof number);
  while (moved_by(::sendmsg(socket_.number(), &message, MSG_NOSIGNAL), [] {}) == 0) {
  }
}

Packet Channel::receive(WhileWaiting waiting) {
  PacketHeader header{};
  read({reinterpret_cast<char*>(&header), sizeof header}, waiting);
  payload_.clear();
  payload_.resize_and_overwrite(header.size, [&header](char*, std::size_t) { return header.size; });
  read(payload_, waiting);
  return header.kind;
}

bool Channel::is_silent() const {
  pollfd watched{socket_.number(), POLLIN, 0};
  return ::poll(&watched, 1, 0) == 0;
}

void Channel::finish_sending() { ::shutdown(socket_.number(), SHUT_WR); }

std::string joined_parts(std::span<const std::string_view> parts) {
  std::string payload;
  for (const std::string_view part : parts) payload.append(as_text(std::uint64_t{part.size()})).append(part);
  return payload;
}

}  // namespace sluice::connect::python
