// Asks other processes what they are doing, and answers such questions. A process whose program is in no
// call answers from the context's own thread, so only one that is stopped, dead or cut off stays silent.
#pragma once

#include <span>
#include <unordered_map>

#include "runtime/core/control_message.h"
#include "runtime/core/flight_log.h"
#include "runtime/core/process.h"
#include "runtime/core/wait_graph.h"

namespace collc {

class Context;

/// It needs the context's lock. Nothing here waits: a caller asks again until it has its answer, or has had
/// enough. Only what has come `since` the caller began counts.
class Inquirer {
 public:
  /// For a process to answer, with room for a busy machine.
  static constexpr double kPatienceSeconds = 0.3;

  struct Survey {
    WaitGraph graph;
    bool is_complete = true;
  };

  explicit Inquirer(Context& context) : context_(context) {}

  /// Of these processes, and all that they wait for. `own` stands for this one. `team` is that whose call is
  /// about to time out, if any: its other ranks then leave the survey to us.
  Survey survey(const Standing& own, std::span<const Process* const> processes, double since,
                std::uint64_t team = 0);
  /// The lowest rank in the world that has lately made a survey for this team.
  std::optional<int> surveyor_of(std::uint64_t team) const;
  /// Such as "last finished call 3 of ...", for a process that may not answer itself. Empty if nobody knows.
  std::optional<std::string> last_deed_of(const Process& process, double since);
  /// Empty if the process has forgotten them.
  std::optional<std::string> arguments_of(const Process& process, std::uint64_t team, std::uint64_t call,
                                          double since);
  Standing own_standing() const;

  void receive(Peer& from, const ControlMessage& message);
  void forget_old_replies();

 private:
  struct Question {
    enum class Topic : std::uint64_t { standing, last_deed, arguments };

    Topic topic;
    ProcessId subject;
    std::uint64_t team = 0;
    std::uint64_t call = 0;
  };
  struct Exchange {
    double asked_at = 0;
    double replied_at = 0;
    std::string reply;
  };

  const std::string* ask(const Question& question, ProcessId witness, double since);
  std::string reply_to(const Question& question) const;
  Standing standing_of(const Process& process, double since, std::uint64_t team, bool& is_known);
  std::string last_deed_in(const FlightLog& log) const;

  Context& context_;
  std::unordered_map<std::uint64_t, Exchange> exchanges_;
  std::unordered_map<std::uint64_t, std::pair<int, double>> surveyors_;  ///< by team, with when they asked
  std::unordered_map<ProcessId, std::string> troubles_;
};

}  // namespace collc
