#include "compiler/support/examination_socket.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

namespace collc {
namespace {

constexpr int kMostAskers = 16;

std::string socket_prefix() { return fmt::format("collc/{}/", geteuid()); }

/// Calls `bind` or `connect`.
bool use_socket_name(int (*use)(int, const sockaddr*, socklen_t), const Descriptor& socket,
                     const RunningRank& rank) {
  const std::string name = fmt::format("{}{:x}/{}", socket_prefix(), rank.job, rank.pid);
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t length = name.copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  return use(socket.get(), reinterpret_cast<const sockaddr*>(&address),
             offsetof(sockaddr_un, sun_path) + 1 + length) == 0;
}

bool is_own_user(const Descriptor& connection) {
  ucred peer{};
  socklen_t length = sizeof(peer);
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

}  // namespace

ExaminationSocket::ExaminationSocket(std::uint64_t job)
    : listener_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  if (!use_socket_name(bind, listener_, {job, getpid()}) || listen(listener_.get(), kMostAskers) != 0)
    listener_.close();
}

Descriptor ExaminationSocket::accept_owner() const {
  for (int tried = 0; listener_ && tried < kMostAskers; ++tried) {
    Descriptor asker(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!asker || is_own_user(asker)) return asker;
  }
  return Descriptor();
}

// A report is far shorter than a socket's buffer. An asker that has gone needs none.
void ExaminationSocket::reply(const Descriptor& asker, std::string_view report) {
  send(asker.get(), report.data(), report.size(), MSG_NOSIGNAL);
  shutdown(asker.get(), SHUT_RDWR);  // a forked child may hold a copy
}

std::vector<RunningRank> RunningRank::find_all() {
  const std::string prefix = "@" + socket_prefix();
  std::vector<RunningRank> ranks;
  std::ifstream sockets("/proc/net/unix");
  for (std::string word; sockets >> word;) {
    if (!word.starts_with(prefix)) continue;
    RunningRank rank{};
    char slash = 0;
    if (std::istringstream(word.substr(prefix.size())) >> std::hex >> rank.job >> slash >> std::dec >>
        rank.pid)
      ranks.push_back(rank);
  }
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

std::optional<std::string> RunningRank::ask(int seconds) const {
  const Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{seconds, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    if (setsockopt(connection.get(), SOL_SOCKET, option, &patience, sizeof(patience)) != 0)
      return std::nullopt;
  }
  if (!use_socket_name(connect, connection, *this) || !is_own_user(connection)) return std::nullopt;
  std::string report;
  for (std::array<char, 4096> part{};;) {
    const ssize_t bytes = uninterrupted([&] { return read(connection.get(), part.data(), part.size()); });
    if (bytes <= 0) return report.empty() ? std::nullopt : std::optional(report);
    report.append(part.data(), bytes);
  }
}

}  // namespace collc
