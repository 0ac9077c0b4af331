// Whatever the bytes, reading and checking end in a verdict;
// and whatever is `ok` replays right and reads back.
#include <cstdlib>

#include "compiler/export/gpu_target.h"
#include "compiler/export/graphviz.h"
#include "compiler/xml/xml_reader.h"
#include "compiler/xml/xml_writer.h"
#include "sim/replay/replay.h"

namespace {

/// The real limits allow for seconds and gigabytes.
bool is_small(const collc::Schedule& schedule) {
  constexpr int kMostChunks = 512;
  const auto is_modest = [](const collc::Rank& rank) {
    return std::max({rank.input_chunks, rank.output_chunks, rank.scratch_chunks}) < kMostChunks;
  };
  return schedule.loop_chunks < kMostChunks && std::ranges::all_of(schedule.ranks, is_modest);
}

void examine(collc::Schedule schedule) {
  const collc::Report report = verify(schedule);
  if (report.verdict == collc::Verdict::malformed) return;
  check_for_target(schedule, report, collc::find_gpu_target("msccl"));
  draw_steps(schedule, report, {});
  if (verify(collc::parse_schedule(to_xml(schedule), "again.xml")).verdict != report.verdict) std::abort();
  if (report.verdict != collc::Verdict::ok) return;
  schedule.root = report.root;
  for (const collc::Placement placement : {collc::Placement::out_of_place, collc::Placement::in_place}) {
    const collc::ReplayResult result =
        replay(schedule, {.count = 5, .placement = placement, .buffering = report.summary.buffering});
    if (result.mistakes.count > 0 || !result.stuck.empty()) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    collc::Schedule schedule = collc::parse_schedule({data, size}, "fuzz.xml");
    if (is_small(schedule)) examine(std::move(schedule));
  } catch (const collc::Error&) {
    // A clear refusal is a right answer.
  }
  return 0;
}
