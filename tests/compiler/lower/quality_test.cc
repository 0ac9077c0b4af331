// Schedules should be what an expert would write.
#include "compiler/language/evaluate.h"
#include "compiler/xml/xml_writer.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

template <class Predicate>
int count_steps(const Schedule& schedule, Predicate predicate) {
  int count = 0;
  for_each_step(schedule, [&](StepId id, const Step& step) { count += predicate(id, step) ? 1 : 0; });
  return count;
}

int count_type(const Schedule& schedule, StepType type) {
  return count_steps(schedule, [&](StepId, const Step& step) { return step.type == type; });
}

VerifiedSchedule on_nodes(std::string_view name, int ranks, int ranks_per_node,
                          Placement placement = Placement::out_of_place) {
  return compile(built_in_algorithm(name),
                 {.ranks = ranks, .nodes = consecutive_nodes(ranks, ranks_per_node), .placement = placement});
}

TEST(Lowering, TheRingIsOneLaneOfFusedSteps) {
  for (const int ranks : {2, 3, 8, 33}) {
    for (const Placement placement : kPlacements) {
      const VerifiedSchedule ring = built_in("allreduce/ring", ranks, placement);
      for (const Rank& rank : ring.schedule.ranks) {
        ASSERT_EQ(rank.lanes.size(), 1);
        EXPECT_EQ(rank.lanes[0].steps.size(), 2 * ranks - 1);
        EXPECT_EQ(rank.scratch_chunks, 0);
      }
      EXPECT_EQ(count_type(ring.schedule, StepType::rrs), ranks * (ranks - 2));
      EXPECT_FALSE(ring.report.summary.overwrites_input);
    }
  }
}

TEST(Lowering, MeetsTheTextbooksRoundsMessagesAndBytes) {
  struct Cost {
    const char* name;
    int rounds;
    int messages;
    double share;  // of the size, that the busiest rank sends
  };
  constexpr double kRest = 63.0 / 64;
  const std::vector<Cost> at_64_ranks{
      {"allreduce/ring", 126, 126, 2 * kRest},
      {"allreduce/bidirectional_ring", 126, 252, 2 * kRest},
      {"allreduce/recursive_doubling", 6, 6, 6},
      {"allreduce/rabenseifner", 12, 12, 2 * kRest},
      {"allreduce/all_pairs", 2, 126, 2 * kRest},
      {"allreduce/one_shot", 1, 63, 63},
      {"allreduce/tree:pieces=1", 12, 3, 3},
      {"allreduce/double_binary_tree:pieces=1", 12, 4, 2},
      {"allreduce/hierarchical", 28, 28, 2 * kRest},
      {"allreduce/torus", 28, 56, 2 * kRest},
      {"allgather/ring", 63, 63, kRest},
      {"allgather/recursive_doubling", 6, 6, kRest},
      {"allgather/bruck", 6, 6, kRest},
      {"allgather/all_pairs", 1, 63, kRest},
      {"reduce_scatter/ring", 63, 63, kRest},
      {"reduce_scatter/recursive_halving", 6, 6, kRest},
      {"reduce_scatter/all_pairs", 1, 63, kRest},
      {"alltoall/direct", 1, 63, kRest},
      {"alltoall/pairwise", 63, 63, kRest},
      {"alltoall/bruck", 6, 6, 3},
      {"broadcast/binomial", 6, 6, 6},
      {"broadcast/chain", 63, 8, 1},
      {"reduce/binomial", 6, 1, 1},
      {"gather/binomial", 6, 1, 0.5},
      {"scatter/binomial", 6, 6, kRest},
      {"scatter/linear", 1, 63, kRest},
  };
  for (const Cost& cost : at_64_ranks) {
    for (const Placement placement : kPlacements) {
      const VerifiedSchedule verified = on_nodes(cost.name, 64, 8, placement);
      const Summary& summary = verified.report.summary;
      EXPECT_EQ(summary.rounds, cost.rounds) << cost.name;
      EXPECT_EQ(summary.most_messages, cost.messages) << cost.name;
      EXPECT_DOUBLE_EQ(static_cast<double>(summary.most_chunks_sent) / verified.schedule.loop_chunks,
                       cost.share)
          << cost.name;
    }
  }
}

TEST(Lowering, HierarchicalAlltoallCrossesOncePerNode) {
  const Schedule schedule = on_nodes("alltoall/hierarchical", 64, 8).schedule;
  const auto crosses = [&](StepId id, const Step& step) {
    return step.traits().sends && schedule.ranks[id.rank].lanes[id.lane].send_peer / 8 != id.rank / 8;
  };
  for (int rank = 0; rank < 64; ++rank) {
    EXPECT_EQ(count_steps(schedule,
                          [&](StepId id, const Step& step) { return id.rank == rank && crosses(id, step); }),
              7);
  }
  EXPECT_EQ(count_type(schedule, StepType::cpy), 64 * 8)
      << "only a rank's own blocks are copied; the others arrive in place";
}

TEST(Lowering, NeedsNoMoreStepsThanMscclTools) {
  EXPECT_LE(built_in("allreduce/all_pairs", 4, Placement::in_place).schedule.step_count(), 63);
  EXPECT_LE(built_in("allreduce/rabenseifner", 8, Placement::in_place).schedule.step_count(), 104);
  EXPECT_LE(built_in("allgather/ring", 4, Placement::in_place).schedule.step_count(), 16);
  EXPECT_LE(built_in("allgather/all_pairs", 4, Placement::in_place).schedule.step_count(), 24);
  EXPECT_LE(built_in("allgather/recursive_doubling", 8, Placement::in_place).schedule.step_count(), 56);
  EXPECT_LE(built_in("alltoall/direct", 4).schedule.step_count(), 28);
}

TEST(Lowering, AddsNoCopyOrScratchThatIsNotNeeded) {
  for (const char* name : {"allreduce/rabenseifner", "allreduce/tree", "allreduce/all_pairs",
                           "allreduce/hierarchical", "allreduce/torus", "allgather/recursive_doubling",
                           "allgather/hierarchical", "reduce_scatter/recursive_halving", "alltoall/direct",
                           "alltoall/pairwise", "broadcast/scatter_allgather"}) {
    const VerifiedSchedule verified = on_nodes(name, 16, 4, Placement::in_place);
    EXPECT_EQ(count_type(verified.schedule, StepType::cpy), 0) << name;
    EXPECT_EQ(verified.report.summary.most_scratch_chunks, 0) << name;
  }
  EXPECT_EQ(count_type(built_in("gather/binomial", 16).schedule, StepType::cpy), 8)
      << "an inner rank copies just its own block";
}

TEST(Lowering, ReusesScratch) {
  EXPECT_EQ(built_in("reduce_scatter/recursive_halving", 64).report.summary.most_scratch_chunks, 32);
  const std::string pipelined =
      "algorithm reduce(chunks = 64) { for c in 0..64 { reduce c up kary_tree(world) } }";
  EXPECT_LE(from_source(pipelined, {.ranks = 7}).report.summary.most_scratch_chunks, 2);
}

TEST(Lowering, AddsNoDependencyThatTheRanksOwnOrderImplies) {
  for (const char* name :
       {"allreduce/all_pairs", "allreduce/tree", "alltoall/hierarchical", "reduce/binomial"}) {
    const Schedule schedule = on_nodes(name, 7, 3).schedule;
    for_each_step(schedule, [&](StepId id, const Step& step) {
      if (!step.after) return;
      // Only a dependency on a send can be implied by the way back through its receiver.
      const bool on_a_send = schedule.at({id.rank, step.after.lane, step.after.step}).traits().sends;
      Schedule without = schedule;
      without.ranks[id.rank].lanes[id.lane].steps[id.step].after = {};
      EXPECT_TRUE(on_a_send || verify(without).verdict == Verdict::race)
          << name << " " << name_of(schedule, id);
    });
  }
}

TEST(Lowering, PipelinesAChain) {
  const Schedule chain = built_in("broadcast/chain", 4).schedule;
  EXPECT_EQ(count_type(chain, StepType::rcs), 2 * 8);
}

TEST(Lowering, IsDeterministic) {
  for (const std::string& name : built_in_names())
    EXPECT_EQ(to_xml(on_nodes(name, 12, 4).schedule), to_xml(on_nodes(name, 12, 4).schedule));
}

TEST(Lowering, RemembersSourceLinesThroughLibraryCalls) {
  const Schedule schedule =
      from_source("algorithm allreduce(chunks = 2) {\n\n  ring_allreduce(world, 0..2)\n}", {.ranks = 2})
          .schedule;
  EXPECT_EQ(count_steps(schedule, [](StepId, const Step& step) { return step.source_line == 3; }), 6);
}

}  // namespace
}  // namespace collc::test
