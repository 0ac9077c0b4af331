// Who waits for whom, across all teams, and what follows from that.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/transport/peer.h"

namespace collc {

/// What a process is doing.
struct Standing {
  /// The first ones are the likelier causes of others' waits.
  enum class State : std::uint8_t { lost, silent, away, beyond_reach, busy, waiting };
  struct Wait {
    int rank = 0;        ///< in the world
    std::string step{};  ///< of the schedule, if it has one
  };

  State state = State::silent;
  std::string doing{};  ///< the call that it is in, or else what it last did
  double waited = 0;    ///< seconds
  std::map<ProcessId, Wait> awaited{};
};

class WaitGraph {
 public:
  struct Node {
    int rank;
    std::string whereabouts;
    Standing standing;
  };
  /// Each waits for the next. The last waits for nobody, or is one that came before.
  using Chain = std::vector<ProcessId>;

  /// From a process that waits, to the likeliest cause. All that are awaited must be among the nodes.
  Chain chain_from(ProcessId first) const;
  /// Whether it ends at a process that waits for nobody.
  bool ends_at_culprit(const Chain& chain) const { return !waits(chain.back()); }
  /// The cause on one line, and then the way to it. Empty if the chain leads nowhere.
  std::string explain(const Chain& chain) const;
  /// Of all nodes, for a person who asks why the job hangs.
  std::string report() const;

  std::map<ProcessId, Node> nodes;

 private:
  bool waits(ProcessId process) const { return nodes.at(process).standing.state == Standing::State::waiting; }
  Chain cycle_from(ProcessId first) const;
  std::string name_cause(const Chain& chain) const;
  std::string describe_culprit(ProcessId process) const;
  std::string report_calls() const;
};

}  // namespace collc
