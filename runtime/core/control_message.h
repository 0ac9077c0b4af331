// What the ranks of a team tell each other outside their calls.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "runtime/engine/queue.h"
#include "runtime/transport/peer.h"

namespace collc {

/// The latest calls of one rank.
struct CallHistory {
  void add(CallSignature signature) { signatures[calls++ % signatures.size()] = signature; }
  /// What to tell the user, if the two remember a call differently.
  std::optional<std::string> disagreement(int rank, const CallHistory& other, int other_rank) const;

  std::uint64_t calls = 0;
  std::array<CallSignature, 64> signatures{};
};

struct ControlMessage {
  enum class Kind : std::uint8_t {
    probe,  ///< from a rank that has stalled, with its history
    answer,
    abort,    ///< with the packed error
    goodbye,  ///< with the history
  };
  struct Header {
    Kind kind;
    int source_rank;
    MemberId from;
    MemberId to;
    int finder = 0;       ///< in an abort: the rank that found the error
    bool failed = false;  ///< in a goodbye: its last call never ended
  };

  static ControlMessage parse(std::string_view bytes);
  /// A long body is cut short.
  std::string bytes() const;

  Header header;
  std::string body{};
};

}  // namespace collc
