#include "compiler/synth/synthesis.h"
#include "sim/tune/simulator_judge.h"

#include "compiler/synth/design_search.h"
#include "compiler/synth/ring_order.h"
#include "compiler/topology/levels.h"
#include "compiler/topology/lower_bound.h"
#include "compiler/topology/network_file.h"
#include "sim/tune/tuner.h"
#include "tests/support/networks.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using enum CollectiveKind;

constexpr std::array kEight{allgather, reduce_scatter, broadcast, reduce,
                            allreduce, alltoall,       gather,    scatter};

SynthesisRequest request_for(CollectiveKind kind, const Routes& routes, std::int64_t size, int root = 0) {
  return {
      kind,
      size,
      {.ranks = routes.ranks(), .root = root, .nodes = routes.hosts(), .groupings = groupings_of(routes)}};
}

void expect_near_the_bound(CollectiveKind kind, const Routes& routes, int root) {
  SCOPED_TRACE(name_of(kind));
  const std::int64_t size = std::int64_t{routes.ranks()} << 24;
  const Synthesised best = synthesize(request_for(kind, routes, size, root), routes, SimulatorJudge()).best;
  const Collective collective = best.verified.schedule.collective();
  const double bound = lower_bound(collective, SizeTimer::count_for(collective, size), 4, routes).seconds();
  const bool is_exact = kind == allgather || kind == reduce_scatter || kind == broadcast || kind == reduce;
  EXPECT_GE(bound / SizeTimer(best.verified, routes).busiest_seconds(size), is_exact ? 0.98 : 0.85);
  EXPECT_GE(bound / best.seconds, is_exact ? 0.9 : 0.85);
  EXPECT_LE(bound, best.seconds);
  EXPECT_TRUE(best.verified.report.summary.same_bits);
  EXPECT_TRUE(replays_right(best.verified, {.count = 37}));
}

TEST(Synthesis, NearsTheBoundOnRandomNetworks) {
  for (int seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const int nodes = 3 + seed % 7;
    const Routes routes(random_network(seed, nodes, seed % 4), nodes - seed % 3 / 2);
    for (const CollectiveKind kind : kEight) expect_near_the_bound(kind, routes, seed % routes.ranks());
  }
}

TEST(Synthesis, NearsTheBoundOnKnownNetworks) {
  if (known_networks().empty()) GTEST_SKIP() << kNoNetworks;
  for (const KnownNetwork& known : known_networks()) {
    SCOPED_TRACE(known.path);
    if (known.ranks > 16) continue;
    const Routes routes(load_network(known.path), known.ranks);
    for (const CollectiveKind kind : kEight) expect_near_the_bound(kind, routes, 0);
  }
}

TEST(Synthesis, SumsAndSpreadsAtOnceOnAMesh) {
  const Routes mesh(network_from("topology = \"mesh\"\n" + kWire + "[mesh]\ndimensions = [4, 4]"), 16);
  const double one_phase = lower_bound(Collective(allgather, 16, 1), 16 << 20, 1, mesh).seconds();
  EXPECT_LT(synthesize(request_for(allreduce, mesh, 256 << 20), mesh, SimulatorJudge()).best.seconds,
            0.75 * 2 * one_phase);
}

TEST(Synthesis, IsNeverSlowerThanABuiltInAlgorithm) {
  for (const auto& [name, ranks] : {std::pair{"dgx1", 8}, {"fat-tree", 20}, {"torus", 13}}) {
    const Routes routes(load_network(name), ranks);
    for (const CollectiveKind kind : kEight) {
      for (const std::int64_t size : {1 << 10, 256 << 10}) {
        const SynthesisRequest request = request_for(kind, routes, size);
        const double seconds = synthesize(request, routes, SimulatorJudge()).best.seconds;
        for (const std::string& built_in : built_in_names(kind)) {
          const SizeTimer timer(compile(built_in_algorithm(built_in), request.options), routes,
                                SizeTimer::Skipping::in_long_calls);
          EXPECT_LE(seconds, timer.seconds(size) * (1 + 1e-9)) << name << " " << built_in << " " << size;
        }
      }
    }
  }
}

TEST(Synthesis, WritesAProgramThatCompilesToTheSameSchedule) {
  for (const Network& network :
       {load_network("dgx-a100"), load_network("infiniband"), random_network(6, 16, 3)}) {
    const Routes routes(network, 16);
    for (const CollectiveKind kind : kEight) {
      for (const std::int64_t size : {4 << 10, 4 << 20}) {
        SCOPED_TRACE(fmt::format("{} {} {}", network.name, name_of(kind), size));
        const SynthesisRequest request = request_for(kind, routes, size, 5);
        const Synthesised best = synthesize(request, routes, SimulatorJudge()).best;
        EXPECT_EQ(hash_of(from_source(best.source(), {.ranks = 16, .root = 5}).schedule),
                  hash_of(best.verified.schedule));
      }
    }
  }
}

TEST(Synthesis, RepeatsItselfAndKeepsToTheChunksAsked) {
  const Routes routes(random_network(3, 7, 2), 7);
  for (const CollectiveKind kind : kEight) {
    for (const int chunks : {1, 6}) {
      SynthesisRequest request = request_for(kind, routes, 1 << 20);
      request.chunks = chunks;
      request.options.placement = Placement::in_place;
      const Synthesised best = synthesize(request, routes, SimulatorJudge()).best;
      EXPECT_EQ(best.verified.schedule.collective().block_chunks(), chunks) << name_of(kind);
      EXPECT_TRUE(replays_right(best.verified, {.count = 11, .placement = Placement::in_place}));
      EXPECT_EQ(synthesize(request, routes, SimulatorJudge()).best.source(), best.source());
    }
  }
}

TEST(Synthesis, NeedsRoomForOnlyTwoMessages) {
  const Routes routes(load_network("dgx1"), 8);
  for (const CollectiveKind kind : kEight) {
    const std::optional<Synthesised> best =
        best_design(request_for(kind, routes, 64 << 20), routes, SimulatorJudge());
    EXPECT_LE(best.value().verified.report.summary.buffering, 2) << name_of(kind);
  }
}

TEST(RingOrder, CrossesASlowLinkOnceEachWay) {
  const Routes routes(network_of(6, "0-a:9 2-a:9 4-a:9 1-b:9 3-b:9 5-b:9 a-b:1"), 6);
  const std::vector<int> order = good_ring_order(routes);
  int crossings = 0;
  for (int i = 0; i < 6; ++i) crossings += (order[i] + order[(i + 1) % 6]) % 2;
  EXPECT_EQ(crossings, 2);
  const auto choices =
      tune(allgather, entrants_of({built_in_algorithm("allgather/ring")}, {.ranks = 6}, routes), routes,
           {64 << 20});
  EXPECT_THAT(choices[0].algorithm, ::testing::StartsWith("allgather/ring:order=["));
  EXPECT_TRUE(std::ranges::is_sorted(good_ring_order(Routes(load_network("fat-tree"), 64))));
}

TEST(Sequence, OrdersALaneAsItIsWritten) {
  const auto first_sent = [](const std::string& block) {
    const Schedule schedule = from_source("algorithm allgather { " + block + R"( {
        send 0 from 0 to 1; send 0 from 1 to 2; send 1 from 1 to 2 }
        send 1 from 1 to 0; send 2 from 2 to [0, 1] })",
                                          {.ranks = 3})
                                  .schedule;
    const Lane& lane = *std::ranges::find(schedule.ranks[2].lanes, 1, &Lane::recv_peer);
    return std::ranges::find_if(lane.steps, [](const Step& step) { return step.traits().receives; })
        ->dst.offset;
  };
  EXPECT_EQ(first_sent("channel 0"), 1);
  EXPECT_EQ(first_sent("sequence"), 0);
  EXPECT_EQ(from_source(
                "def sequence() { let sequence = 1 }\nalgorithm broadcast { sequence(); send 0 from 0 to 1 }",
                {.ranks = 2})
                .report.verdict,
            Verdict::ok);
}

}  // namespace
}  // namespace collc::test
