// One suite for every transport: TRANSPORT chooses which.

#include <fmt/core.h>
#include <sys/resource.h>

#include <ctime>
#include <random>
#include <thread>

#include "compiler/xml/xml_reader.h"
#include "runtime/kernels/data_type.h"
#include "tests/runtime/ranks/world.h"
#include "tests/support/corpus.h"

namespace collc::test {
namespace {

using Links = World;
using Alone = World;  // each of these wants a job to itself

TEST_F(Links, RunEveryAlgorithm) {
  for (const std::string& name : built_in_names()) {
    for (const Placement placement : kPlacements) {
      const Prepared prepared = prepare(name, placement, size() - 1);
      for (const int count : {0, 1, size() - 1, size() + 1, 70'001})
        EXPECT_TRUE(runs_right(prepared, {.count = static_cast<std::size_t>(count)}));
    }
  }
}

TEST_F(Links, CarryEveryTypeAndOperatorInUnalignedBuffers) {
  const auto unaligned = [](std::size_t bytes) {
    const std::shared_ptr<std::byte> pages = allocate_pages(bytes + 3);
    return std::shared_ptr<std::byte>(pages, pages.get() + 3);
  };
  const Prepared prepared = prepare("allreduce/rabenseifner");
  for (const auto& [type, op] : all_reductions())
    EXPECT_TRUE(runs_right(prepared, {.count = 20'011, .type = type, .op = op}, {unaligned}));
}

TEST_F(Links, CarryUnevenAndEmptyBlocks) {
  for (const char* name : {"alltoall/direct", "alltoall/bruck", "allgather/ring", "reduce_scatter/ring"})
    EXPECT_TRUE(runs_unevenly(name, {[&](std::size_t bytes) { return allocate_shared(team_, bytes); }}));
}

TEST_F(Links, SendFromSharedBuffersInPlace) {
  for (const char* name : {"allreduce/ring", "allreduce/recursive_doubling", "allreduce/rabenseifner",
                           "alltoall/direct", "allgather/bruck"}) {
    for (const Placement placement : kPlacements) {
      EXPECT_TRUE(runs_right(prepare(name, placement), {.count = 300'007, .op = ReduceOp::avg},
                             {[&](std::size_t bytes) { return allocate_shared(team_, bytes); }}));
      team_.barrier();
    }
  }
}

TEST_F(Links, GiveAScheduleTheDepthThatItNeeds) {
  // Every rank sends 40 messages before it receives any.
  std::string text = "custom 40";
  for (int r = 0; r < size(); ++r) {
    text += fmt::format("\n gpu\n tb {} {}", (r + 1) % size(), (r + size() - 1) % size());
    for (const char* step : {"s i", "r o"}) {
      for (int chunk = 0; chunk < 40; ++chunk) text += fmt::format("\n {}{}", step, chunk);
    }
  }
  const VerifiedSchedule verified = require_sound(sketch(text));
  ASSERT_EQ(verified.report.summary.buffering, 40);
  EXPECT_TRUE(runs_right(prepare(verified, Placement::out_of_place), {.count = 4'000'000}));
}

TEST_F(Alone, AFastSenderCannotGrowASlowReceiver) {
  const Prepared prepared = prepare("broadcast/binomial", Placement::in_place);
  std::vector<float> data(1 << 20, 1);
  const Call call{data.data(), data.data(), data.size()};
  team_.run(*prepared.bound, call);
  const double before = resident_mib();
  for (int i = 0; i < 50; ++i) {
    if (rank() != 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));
    team_.run(*prepared.bound, call);
  }
  EXPECT_LT(resident_mib() - before, 16);
}

// A failed team takes its sends back from an endpoint that all teams share. Any harm to the peer's end of
// that shows at UCX's next keep-alive.
TEST_F(Alone, ATeamOutlivesOthersThatFailWhileSending) {
  using namespace std::chrono_literals;
  const Prepared ring = prepare("allreduce/ring");
  const auto fail_while_sending = [&](int sender) {
    const Team::Owner failing = Team::connect(ranks_, {.transport = chosen_transport(), .timeout = 60});
    const VerifiedSchedule verified = built_in("allreduce/ring", size(), Placement::in_place);
    const auto plan =
        failing->bind(failing->load("", [&] { return verified.schedule; }), Placement::in_place);
    std::vector<float> data(16 << 20);
    failing->run(*plan, {data.data(), data.data(), data.size()});
    failing->set_timeout(0.2);
    if (rank() != sender) return std::this_thread::sleep_for(1s);
    EXPECT_THROW(failing->run(*plan, {data.data(), data.data(), data.size()}), TimeoutError);
  };
  for (const int sender : {0, 0, 1}) {
    fail_while_sending(sender);
    for (int call = 0; call < 10; ++call) {
      ASSERT_TRUE(runs_right(ring, {.count = 1000}));
      std::this_thread::sleep_for(20ms);
      for (int i = 0; i < 50; ++i) team_.barrier();  // UCX looks at its clock only now and then
    }
  }
}

TEST_F(Alone, MemoryIsBoundedWhateverTheSize) {
  constexpr std::size_t kCount = 10'556'587;
  const auto memory = allocate_pages(2 * kCount * sizeof(float));
  std::fill_n(memory.get(), 2 * kCount * sizeof(float), std::byte{});
  const double buffers_mib = 2.0 * kCount * sizeof(float) / (1 << 20);
  for (const char* name : {"allreduce/one_shot", "allreduce/torus", "reduce_scatter/recursive_halving",
                           "alltoall/bruck", "allreduce/ring"}) {
    std::size_t half = 0;
    const auto reuse = [&](std::size_t) {
      return std::shared_ptr<std::byte>(memory, memory.get() + half++ * kCount * sizeof(float));
    };
    const Prepared prepared = prepare(name);
    EXPECT_TRUE(runs_right(prepared,
                           {.count = has_rank_blocks(prepared.collective.kind()) ? kCount / size() : kCount},
                           {reuse}));
  }
  if (!kSanitized) {
    EXPECT_LT(resident_mib() - resident_at_start_ - buffers_mib, 64);
  }
}

TEST_F(Alone, AWaitingRankSleeps) {
  const auto sleeps = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  const auto processor_seconds = [] { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; };
  const Prepared prepared = prepare("allreduce/ring");
  team_.barrier();
  if (rank() == 0) std::this_thread::sleep_for(std::chrono::seconds(2));
  const double before = processor_seconds();
  const long sleeps_before = sleeps();
  EXPECT_TRUE(runs_right(prepared, {.count = 100}));
  EXPECT_LT(processor_seconds() - before, 2 * 0.05);
  EXPECT_LT(sleeps() - sleeps_before, 60) << "it wakes only to look for failures";
}

TEST_F(Alone, RunsEveryRightSampleOfThisManyRanks) {
  int ran = 0;
  for (const auto& [path, verdict] : corpus()) {
    if (verdict != "ok") continue;
    Schedule schedule = read_schedule(path);
    if (schedule.rank_count() != size()) continue;
    const VerifiedSchedule verified = require_sound(std::move(schedule));
    for (const Placement placement : verified.schedule.placements())
      EXPECT_TRUE(runs_right(prepare(verified, placement), {.count = 30'011})) << path;
    ++ran;
  }
  EXPECT_GT(ran, 0);
}

TEST_F(Alone, Soak) {
  const char* setting = std::getenv("SOAK_CALLS");
  const int calls = setting != nullptr ? std::stoi(setting) : 100'000;
  std::vector<Prepared> all;
  for (const std::string& name : built_in_names())
    all.push_back(prepare(name, kPlacements[all.size() % 2], static_cast<int>(all.size()) % size()));
  const auto reductions = all_reductions();
  std::mt19937 shared(1);
  std::mt19937 own(rank());
  double settled = 0;
  for (int call = 0; call < calls; ++call) {
    const std::size_t count = shared() % (shared() % 200 == 0 ? 100'000 : 300);
    const auto [type, op] = reductions[shared() % reductions.size()];
    const Call drawn{.count = count, .type = type, .op = op};
    if (own() % 1000 == 0) std::this_thread::sleep_for(std::chrono::microseconds(own() % 5000));
    ASSERT_TRUE(runs_right(all[shared() % all.size()], drawn)) << "call " << call;
    if (call == calls / 2) settled = resident_mib();
  }
  if (!kSanitized) {
    EXPECT_LT(resident_mib() - settled, 4);
  }
}

}  // namespace
}  // namespace collc::test
