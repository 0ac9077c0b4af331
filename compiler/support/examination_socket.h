// How `collc waits` reaches a running rank: through a Unix socket with an abstract name, which leaves no file
// behind. Anybody on the host can connect to such a socket, so each end checks that the other is its user's.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/support/descriptor.h"

namespace collc {

/// The rank's end. Nothing here waits or throws.
class ExaminationSocket {
 public:
  explicit ExaminationSocket(std::uint64_t job);

  /// The next connection of this process's user, if there is one. Others are closed.
  Descriptor accept_owner() const;
  static void reply(const Descriptor& asker, std::string_view report);

 private:
  Descriptor listener_;
};

struct RunningRank {
  /// This user's ranks on this host, by job.
  static std::vector<RunningRank> find_all();
  /// Its job's report; none if it does not answer in that time.
  std::optional<std::string> ask(int seconds) const;

  auto operator<=>(const RunningRank&) const = default;

  std::uint64_t job;
  pid_t pid;
};

}  // namespace collc
