#pragma once

#include <sys/types.h>

#include <string>

#include "runtime/transport/peer.h"
#include "runtime/transport/shm/segment.h"

namespace collc {

/// What a process tells of itself. Plain data, which the context keeps once for all teams.
struct Process {
  /// Its hash and its equality, for a set in which an id finds it.
  struct ById {
    using is_transparent = void;

    static ProcessId id_of(ProcessId id) { return id; }
    static ProcessId id_of(const Process& process) { return process.id; }
    std::size_t operator()(const auto& key) const noexcept { return id_of(key); }
    bool operator()(const auto& one, const auto& other) const { return id_of(one) == id_of(other); }
  };

  /// Such as "(host h2, pid 4711)".
  std::string whereabouts() const;

  ProcessId id;
  Segment::Id segment;  ///< negative if it has no shared memory
  bool has_device_driver;
  int world_rank = -1;  ///< the launcher's, or else that in its first team. Errors name it by this
  pid_t pid = 0;
  const char* host = "";  ///< its name travels apart
};

}  // namespace collc
