// A process's latest calls. It is plain data that lies in the process's shared memory, where the others of
// its host can read it even once the process has stopped or died.
#pragma once

#include <array>
#include <atomic>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "runtime/engine/call.h"
#include "runtime/engine/plan.h"

namespace collc {

/// What all calls of one plan have in common.
struct CallLabel {
  enum class Operation : std::uint8_t { collective, send, receive };

  static CallLabel of(const Plan& plan, CollectiveKind kind = CollectiveKind::unknown, int root = 0);

  std::int32_t peer = 0;  ///< or the root
  Operation operation = Operation::collective;
  CollectiveKind kind = CollectiveKind::unknown;
  bool reduces = false;
  bool uneven = false;
  std::array<char, 40> schedule{};  ///< its name, cut to fit
};

struct CallNote {
  enum class Outcome : std::uint8_t { under_way, finished, failed };

  void set(const CallLabel& its_label, std::uint64_t its_team, std::uint64_t its_number, const Call& call) {
    label = its_label;
    team = its_team;
    number = its_number;
    count = call.count;
    type = call.type;
    op = call.op;
    has_own_op = call.user_op != nullptr;
    outcome = Outcome::under_way;
    opaque_bytes = call.opaque_bytes;
  }
  /// Such as "reduce of 4 float (sum), root 1, by binomial".
  std::string arguments() const;
  /// The arguments, after the call's number and the name of its team.
  std::string describe(std::string_view team_name) const;
  /// Such as "finished" or "failed in".
  const char* verb() const;

  CallLabel label;
  std::uint64_t team;
  std::uint64_t number;  ///< among the team's collectives; the tag of a send or a receive
  std::uint64_t count;
  timespec began;
  DataType type;
  ReduceOp op;
  bool has_own_op;
  Outcome outcome;
  std::uint32_t opaque_bytes;
};

/// Zeros are an empty one. Only its own process writes it, with the context's lock.
class FlightLog {
 public:
  static constexpr std::size_t kNotes = 256;

  /// By which a call notes its end.
  struct Ticket {
    void end(CallNote::Outcome outcome) const {
      if (log != nullptr && log->written() - index <= kNotes) log->notes_[index % kNotes].outcome = outcome;
    }

    FlightLog* log = nullptr;
    std::uint64_t index = 0;
  };

  Ticket add(const CallLabel& label, std::uint64_t team, std::uint64_t number, const Call& call) {
    const std::uint64_t index = written();
    CallNote& note = notes_[index % kNotes];
    note.set(label, team, number, call);
    clock_gettime(CLOCK_REALTIME_COARSE, &note.began);
    written_.store(index + 1, std::memory_order_release);
    return {this, index};
  }
  /// It keeps the first line.
  void note_error(std::string_view message);

  std::uint64_t written() const { return written_.load(std::memory_order_relaxed); }
  /// The oldest first.
  std::vector<CallNote> notes() const;
  /// The team's collective with this number, or else its latest.
  std::optional<CallNote> find(std::uint64_t team, std::optional<std::uint64_t> number = {}) const;
  std::string last_error() const;

 private:
  /// Empty if its process has begun to overwrite it.
  std::optional<CallNote> read(std::uint64_t index) const;

  std::atomic<std::uint64_t> written_;
  std::array<char, 248> last_error_;
  std::array<CallNote, kNotes> notes_;
};

}  // namespace collc
