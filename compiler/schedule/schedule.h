// A schedule: for each rank, lanes of steps. docs/schedules.md gives its meaning.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/schedule/collective.h"
#include "compiler/schedule/contents.h"
#include "compiler/schedule/finding.h"
#include "compiler/schedule/step.h"

namespace collc {

inline constexpr int kNoPeer = -1;

/// Steps that run in order: a `tb`. It owns at most one connection each way.
struct Lane {
  int id = 0;
  int send_peer = kNoPeer;
  int recv_peer = kNoPeer;
  int channel = 0;
  int line = 0;
  std::vector<Step> steps{};

  /// Whether any step does this: `uses(&StepTraits::sends)`.
  bool uses(bool StepTraits::*action) const {
    return std::ranges::any_of(steps, [&](const Step& step) { return step.traits().*action; });
  }
};

/// One chunk copied from input to output before any lane starts: a `<copy>`.
struct InitialCopy {
  int input_index = 0;
  int output_index = 0;
  int line = 0;
};

struct Rank {
  int input_chunks = 0;  ///< as the file claims; `Collective` has the real sizes
  int output_chunks = 0;
  int scratch_chunks = 0;
  std::vector<InitialCopy> copies{};
  std::vector<Lane> lanes{};
  FileLine place{};
};

/// Something in a file's spelling that means nothing to us, but matters to the GPU loaders.
struct Quirk {
  enum class Kind : std::uint8_t {
    encoding,
    declaration,
    single_quotes,
    spacing,
    letter_case,
    many_attributes,
    missing_attribute,
    hasdep_count,
    unordered_ids,
    unknown_element,
  };

  Kind kind;
  std::string detail;
  FileLine place;
};

enum class Placement : std::uint8_t { out_of_place, in_place };

/// "in place" or "out of place".
std::string_view name_of(Placement placement);

struct Schedule {
  std::string name;
  std::string protocol = "Simple";
  CollectiveKind kind = CollectiveKind::unknown;
  bool uneven = false;        ///< it is meant for the uneven form. Any schedule of the kind may serve that
  std::string kind_spelling;  ///< `coll` as the file has it
  std::shared_ptr<const Declaration> declaration;
  std::optional<int> root;
  int loop_chunks = 0;
  int channels = 1;
  bool in_place = false;
  bool out_of_place = true;
  std::int64_t min_bytes = 0;
  std::int64_t max_bytes = 0;  ///< inclusive; 0 is no limit
  std::string source;          ///< the program that `Step::source_line` refers to
  std::vector<Rank> ranks;
  FileLine place;
  std::vector<Quirk> quirks;
  std::shared_ptr<const Contents> contents;  ///< from the verifier, if the collective has a definition

  int rank_count() const { return static_cast<int>(ranks.size()); }
  std::int64_t step_count() const;
  const Step& at(StepId id) const { return ranks[id.rank].lanes[id.lane].steps[id.step]; }
  bool supports(Placement placement) const {
    return placement == Placement::in_place ? in_place : out_of_place;
  }
  std::vector<Placement> placements() const;
  CollectiveForm form() const { return {kind, uneven}; }
  std::string_view collective_name() const { return declaration ? declaration->name : name_of(form()); }
  /// Needs sound structure. A missing root counts as 0.
  Collective collective() const;
};

/// Calls `visit(id, step)` for every step, rank by rank and lane by lane.
template <class Visitor>
void for_each_step(const Schedule& schedule, Visitor&& visit) {
  for (int rank = 0; rank < schedule.rank_count(); ++rank) {
    const std::vector<Lane>& lanes = schedule.ranks[rank].lanes;
    for (int lane = 0; lane < std::ssize(lanes); ++lane) {
      const std::vector<Step>& steps = lanes[lane].steps;
      for (int step = 0; step < std::ssize(steps); ++step) visit(StepId{rank, lane, step}, steps[step]);
    }
  }
}

/// The step's line in the XML, or else in the program.
FileLine place_of(const Schedule& schedule, StepId id);
/// "rank 1 tb 0 step 2 (rrc)", with the ids of the file.
std::string name_of(const Schedule& schedule, StepId id);
/// "o[3]", or "o[2..4]" for chunks 2 and 3.
std::string name_of(ChunkRef location, int count = 1);
/// What the step does: "o[3] = received from rank 0 + i[3]; send to rank 2".
std::string effect_of(const Schedule& schedule, StepId id);

/// Equal for schedules that do the same, whatever their names, files and spelling.
std::uint64_t hash_of(const Schedule& schedule);

}  // namespace collc
