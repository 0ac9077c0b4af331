#include "runtime/offload/auth_listener.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>

#include "collc/error.h"
#include "compiler/support/clock.h"

namespace collc::offload {
namespace {

/// When one more comes, the oldest goes, so that silent ones cannot keep others out.
constexpr std::size_t kMostCallers = 64;
constexpr std::size_t kLongestSpeech = 2048;

}  // namespace

AuthListener::Applicant::Applicant(int descriptor)
    : socket(descriptor), deadline(clock_seconds() + kArrivalSeconds) {}

bool AuthListener::Applicant::listen() {
  std::array<char, kLongestSpeech> block{};
  while (said.size() <= kLongestSpeech) {
    const ssize_t got = recv(socket.get(), block.data(), block.size(), 0);
    if (got <= 0) return got < 0 && errno == EAGAIN && clock_seconds() <= deadline;
    said.append(block.data(), got);
  }
  return false;
}

// These few bytes always fit a new socket's buffer.
bool AuthListener::Applicant::tell(std::string_view bytes) const {
  return send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

AuthListener::AuthListener(const Address& address, const Token& token)
    : token_(token),
      socket_(::socket(address.socket.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  const int yes = 1;  // so that a server can start again at once on the port that it has just left
  if (socket_.get() < 0 || setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) != 0 ||
      bind(socket_.get(), address.for_ucx().addr, address.length) != 0 ||
      listen(socket_.get(), kMostCallers) != 0) {
    throw UsageError(
        fmt::format("cannot listen on {}: {}", address.name,
                    errno == EADDRINUSE ? "the port is taken" : std::generic_category().message(errno)));
  }
}

void AuthListener::progress(const Invite& invite) {
  if (const int descriptor = accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      descriptor >= 0) {
    if (applicants_.size() == kMostCallers) applicants_.pop_front();
    applicants_.emplace_back(descriptor);
  }
  applicants_.remove_if([&](Applicant& applicant) { return is_done_with(applicant, invite); });
}

// If a last word does not reach the caller, that is the caller's affair.
bool AuthListener::is_done_with(Applicant& applicant, const Invite& invite) const {
  const bool may_say_more = applicant.listen();
  const std::string_view said = applicant.said;
  if (!said.starts_with(kGreeting)) {
    // A client of another version reports any other greeting as such. To close earlier would reset its line.
    if (!may_say_more) applicant.tell(kGreeting);
    return !may_say_more;
  }
  if (!applicant.handshake && said.size() >= kOpeningBytes) {
    const std::string opening = Handshake::fresh_opening();
    applicant.handshake.emplace(token_, said.substr(0, kOpeningBytes), opening);
    if (!applicant.tell(opening)) return true;
  }
  if (said.size() < kOpeningBytes + Token::kProofBytes) return !may_say_more;
  const Handshake& handshake = *applicant.handshake;
  applicant.tell(handshake.is_clients_proof(said.substr(kOpeningBytes))
                     ? handshake.invitation(invite(handshake.pass()))
                     : std::string(kPortBytes, '\0'));
  return true;
}

}  // namespace collc::offload
