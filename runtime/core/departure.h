#pragma once

#include "runtime/core/control_message.h"
#include "runtime/core/flight_log.h"
#include "runtime/core/process.h"
#include "runtime/engine/queue.h"

namespace collc {

/// The latest collectives of one rank.
struct CallHistory {
  void add(CallSignature signature) { signatures[calls++ % signatures.size()] = signature; }
  /// The number of the first call that the two remember differently.
  std::optional<std::uint64_t> first_difference(const CallHistory& other) const;

  std::uint64_t calls = 0;
  std::array<CallSignature, 64> signatures{};
};

/// One of two ranks that disagree on a call.
struct Disputant {
  const Process& process;
  std::string arguments;  ///< empty if it has forgotten them
};
std::string describe_dispute(std::string_view team_name, std::uint64_t call, const Disputant& one,
                             const Disputant& other);

/// The body of a goodbye.
struct LastWords {
  /// Empty unless that was its last call.
  std::string arguments_of(std::uint64_t call) const;

  CallHistory history;
  std::optional<CallNote> last_call;
  bool failed;  ///< its last call never ended
};

/// What the process remembers of a member that has left, to answer for it.
struct Departure {
  ControlMessage goodbye_to(MemberId receiver) const;
  /// Nobody waits in a last call that disagrees, so no call can throw. It is printed instead.
  void warn_if_it_contradicts(const ControlMessage& goodbye, const Process& sender) const;

  const Process* process;
  std::uint64_t team;
  MemberId member;
  int rank;
  LastWords words;
};

}  // namespace collc
