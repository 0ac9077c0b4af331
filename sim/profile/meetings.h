#pragma once

#include "sim/profile/profile.h"

namespace collc {

/// One call, as the ranks that took part in it have recorded it: a collective, or a send and its receive.
struct Meeting {
  struct Part {
    int rank;
    std::size_t call;  ///< among that rank's
  };

  int group;
  std::vector<Part> parts{};
};

/// Each group's meetings are in their order.
std::vector<Meeting> match_calls(const Profile& profile);

/// Whether no rank can end the call before all have begun it.
bool synchronises(const RecordedCall& call);

}  // namespace collc
