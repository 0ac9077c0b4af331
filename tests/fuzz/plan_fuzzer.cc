// Whatever the bytes, reading and checking an MSCCL++ plan end in a verdict; and whatever is sound can be
// timed.
#include <cstdlib>

#include "compiler/export/graphviz.h"
#include "compiler/mscclpp/plan_file.h"
#include "compiler/mscclpp/scale.h"
#include "compiler/mscclpp/verify_plan.h"
#include "compiler/topology/network_file.h"
#include "sim/mscclpp/plan_timing.h"

namespace {

using collc::mscclpp::ExecutionPlan;

/// The real limits allow for seconds and gigabytes.
bool is_small(const ExecutionPlan& plan) {
  constexpr int kMost = 64;
  bool is_modest = true;
  for (const collc::mscclpp::GpuPlan& gpu : plan.gpus) is_modest &= std::ranges::max(gpu.chunks) < kMost;
  for_each_operation(plan, [&](collc::StepId, const collc::mscclpp::Operation& op) {
    is_modest &= op.pipeline_chunks < kMost;
  });
  return is_modest && std::ranges::all_of(scales_to_verify(plan),
                                          [](const auto& scale) { return scale.chunk < 4 * kMost; });
}

void examine(const ExecutionPlan& plan) {
  const collc::Report report = verify(plan);
  if (report.verdict == collc::Verdict::malformed) return;
  collc::draw_plan(plan, report, {});
  if (!report.sound()) return;
  const collc::Routes routes(collc::load_network("dgx-h100"), plan.rank_count());
  if (!(predict(plan, routes, 4096).seconds > 0)) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    const ExecutionPlan plan = collc::mscclpp::parse_plan({"fuzz.json", {data, size}});
    if (is_small(plan)) examine(plan);
  } catch (const collc::Error&) {
    // A clear refusal is a right answer.
  }
  return 0;
}
