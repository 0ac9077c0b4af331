// The whole road from a program, or from XML, to a verified schedule.
#pragma once

#include <functional>
#include <optional>

#include "compiler/catalog.h"
#include "compiler/language/dataflow.h"
#include "compiler/schedule/grouping.h"
#include "compiler/verify/verify.h"

namespace collc {

/// Receives a line of text.
using Listener = std::function<void(std::string_view)>;

struct CompileOptions {
  int ranks = 0;  ///< 0 if the user gave none
  int root = 0;
  Grouping nodes{};                   ///< the ranks of each host; empty for one host
  std::vector<Grouping> groupings{};  ///< besides hosts, such as sockets and racks
  Placement placement = Placement::out_of_place;
  int instances = 1;
  bool sizes_as_written = false;  ///< leaves an rccl gather or scatter as it is, for judging the file itself
  Listener on_print{};            ///< the program's `print`
  Listener on_stage{};            ///< what a long job is doing now
};

Schedule compile_unverified(const Algorithm& algorithm, const CompileOptions& options);
/// Lowers and verifies a data flow that no program describes.
VerifiedSchedule compile(Dataflow flow, std::string name, Placement placement);
VerifiedSchedule compile(const Algorithm& algorithm, const CompileOptions& options);

/// Reads XML, or compiles an algorithm. XML must agree with `options.ranks` if that is given.
Schedule load_unverified(std::string_view spelling, const CompileOptions& options);

/// `require_sound`, announced to `options.on_stage`.
VerifiedSchedule verify_with_progress(Schedule schedule, const CompileOptions& options);

/// For an entrant's `make`.
inline CompileOptions silent(CompileOptions options) {
  options.on_stage = options.on_print = nullptr;
  return options;
}

}  // namespace collc
