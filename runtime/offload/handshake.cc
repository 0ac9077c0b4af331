#include "runtime/offload/handshake.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "collc/error.h"
#include "compiler/support/clock.h"
#include "compiler/support/descriptor.h"

namespace collc::offload {
namespace {

/// The most significant byte comes first.
std::uint64_t number_in(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

/// A TCP connection with one deadline for all that it does. Failures throw PeerLostError.
class ServerLine {
 public:
  ServerLine(const Address& address, double timeout)
      : name_(address.name),
        deadline_(clock_seconds() + (timeout > 0 ? std::min(timeout, 1e6) : 1e6)),
        socket_(::socket(address.socket.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
    require(socket_ &&
            (connect(socket_.get(), address.for_ucx().addr, address.length) == 0 || errno == EINPROGRESS));
  }

  void say(std::string_view bytes) const {
    while (!bytes.empty()) {
      wait_for(POLLOUT);
      const ssize_t sent = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      require(sent > 0);
      bytes.remove_prefix(sent);
    }
  }

  /// Fewer if the server closes first.
  std::string hear(std::size_t count) const {
    std::string bytes(count, '\0');
    std::size_t length = 0;
    for (ssize_t got = 1; got > 0 && length < count; length += got) {
      wait_for(POLLIN);
      got = recv(socket_.get(), bytes.data() + length, count - length, 0);
      require(got >= 0);
    }
    bytes.resize(length);
    return bytes;
  }

 private:
  void require(bool has_worked) const {
    if (has_worked) return;
    const std::string cause = errno == EAGAIN ? "it does not answer" : std::generic_category().message(errno);
    throw PeerLostError(fmt::format("cannot connect to {}: {}", name_, cause));
  }

  /// A signal must neither end the wait nor make it longer.
  void wait_for(short event) const {
    pollfd wanted{.fd = socket_.get(), .events = event, .revents = 0};
    const int ready = uninterrupted(
        [&] { return poll(&wanted, 1, static_cast<int>(std::max(deadline_ - clock_seconds(), 0.0) * 1e3)); });
    if (ready == 0) errno = EAGAIN;
    require(ready > 0);
  }

  std::string name_;
  double deadline_;
  Descriptor socket_;
};

}  // namespace

Handshake::Handshake(const Token& token, std::string_view clients_opening, std::string_view servers_opening)
    : token_(token), openings_(std::string(clients_opening).append(servers_opening)) {}

std::string Handshake::invitation(int port) const {
  const std::string port_bytes{static_cast<char>(port >> 8), static_cast<char>(port)};
  return port_bytes + token_.prove("server" + openings_ + port_bytes);
}

bool Handshake::is_invitation(std::string_view bytes) const {
  return bytes.size() > kPortBytes &&
         token_.accepts(bytes.substr(kPortBytes), ("server" + openings_).append(bytes.substr(0, kPortBytes)));
}

std::uint64_t Handshake::pass() const {
  return number_in(token_.prove("pass" + openings_).substr(0, sizeof(std::uint64_t)));
}

Admission authenticate(const Address& address, const Token& token, double timeout) {
  const ServerLine line(address, timeout);
  const std::string ours = Handshake::fresh_opening();
  line.say(ours);
  const std::string theirs = line.hear(kOpeningBytes);
  if (theirs.size() != kOpeningBytes || !theirs.starts_with(kGreeting))
    throw RunError(fmt::format("{} is no collc server of this version", address.name));

  const Handshake handshake(token, ours, theirs);
  line.say(handshake.clients_proof());
  const std::string answer = line.hear(kPortBytes + Token::kProofBytes);
  if (answer.size() < kPortBytes)
    throw PeerLostError(fmt::format("cannot connect to {}: it closed the connection", address.name));
  const auto port = static_cast<int>(number_in(std::string_view(answer).substr(0, kPortBytes)));
  if (port == 0) throw RunError(fmt::format("the server at {} refused the token", address.name));
  if (!handshake.is_invitation(answer))
    throw RunError(fmt::format("the server at {} does not have the token", address.name));
  return {address.with_port(port), handshake.pass()};
}

}  // namespace collc::offload
