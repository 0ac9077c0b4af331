#include "compiler/language/evaluate.h"
#include "compiler/xml/xml_writer.h"
#include "tests/compiler/verify/brute_force.h"
#include "tests/support/property.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

void mutate(Schedule& schedule) {
  std::vector<StepId> all;
  std::vector<StepId> waiting;
  for_each_step(schedule, [&](StepId id, const Step& step) {
    all.push_back(id);
    if (step.after) waiting.push_back(id);
  });
  const int edit = pick(0, 7);
  const StepId id = pick_from(edit < 2 && !waiting.empty() ? waiting : all);
  std::vector<Lane>& lanes = schedule.ranks[id.rank].lanes;
  std::vector<Step>& steps = lanes[id.lane].steps;
  Step& step = steps[id.step];
  if (edit < 2) step.after = {};
  if (edit == 2) std::swap(step, pick_from(steps));
  if (edit == 3) (pick(0, 2) == 0 ? step.src : step.dst).offset += pick(0, 2) * 2 - 1;
  if (edit == 4) step.type = static_cast<StepType>(pick(0, kStepTraits.size()));
  if (edit == 5) step.count = std::max(1, step.count + pick(0, 2) * 2 - 1);
  if (edit == 6) {
    step.after.lane = pick(0, static_cast<int>(lanes.size()));
    step.after.step = pick(0, static_cast<int>(lanes[step.after.lane].steps.size()));
    lanes[step.after.lane].steps[step.after.step].awaited = true;
  }
}

TEST(Verify, AgreesWithABruteForceCheckerOnEditedSchedules) {
  std::vector<Schedule> originals;
  for (const std::string& name : built_in_names()) {
    const Algorithm algorithm = built_in_algorithm(name);
    if (algorithm.kind() == CollectiveKind::declared) continue;
    for (const int ranks : {2, 3, 5}) {
      for (const Placement placement : kPlacements) {
        originals.push_back(
            compile(algorithm,
                    {.ranks = ranks, .root = 1, .nodes = consecutive_nodes(ranks, 2), .placement = placement})
                .schedule);
      }
    }
  }
  std::map<Verdict, int> seen;
  check_property(4000, [&] {
    Schedule schedule = pick_from(originals);
    for (int edits = pick(1, 3); edits > 0; --edits) mutate(schedule);
    const Verdict expected = BruteForce(schedule).verdict();
    ++seen[expected];
    const Report report = verify(schedule);
    if (report.verdict != expected)
      RC_FAIL(std::string(name_of(expected)) + " expected\n" + text_of(report) + to_xml(schedule));
  });
  for (const Verdict verdict : {Verdict::malformed, Verdict::unmatched, Verdict::deadlock, Verdict::race,
                                Verdict::wrong_result, Verdict::ok}) {
    EXPECT_GT(seen[verdict], 100) << name_of(verdict);
  }
}

}  // namespace
}  // namespace collc::test
