// Ranks that are GPUs: their costs, switches that reduce, and what NCCL would run on them.
#include "compiler/topology/lower_bound.h"
#include "compiler/topology/network_file.h"
#include "compiler/topology/network_writer.h"
#include "sim/nccl/library.h"
#include "sim/tune/curves.h"
#include "tests/support/networks.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr std::array kGpuPresets{"dgx-a100", "dgx-h100", "dgx-b200", "gb200-nvl72", "mi300x"};

/// Four GPUs round one switch, with cables of 100 GB/s and 1 us.
Network gpu_star(const std::string& gpu, const std::string& head = "") {
  return network_from(head + R"(topology = "links"
nodes = ["a", "b", "c", "d"]
hosts = [["a", "b", "c", "d"]]
link = [{ between = ["a", "s"] }, { between = ["b", "s"] }, { between = ["c", "s"] }, { between = ["d", "s"] }]
[network]
latency = "1us"
bandwidth = "100GB/s"
[gpu]
)" + gpu);
}

double seconds_of_one_message(const Network& network, std::size_t bytes, const GpuKernel& kernel) {
  const Routes routes(network, 2);
  const VerifiedSchedule verified = built_in("broadcast/chain", 2, Placement::in_place);
  return TimingModel(verified.schedule, 1, Placement::in_place, routes, false, {}, {.exact = kernel})
      .predict(bytes, DataType::int8)
      .seconds;
}

TEST(GpuTiming, AShortMessagePaysForTheLaunchTheProtocolAndAHop) {
  const Network network = gpu_star(R"(launch = "5us"
block_launch = "1us"
ll = { setup = "0us", hop = "1us" }
simple = { setup = "10us", hop = "4us" }
)");
  EXPECT_NEAR(seconds_of_one_message(network, 8, GpuKernel::of(Protocol::ll, 1, 1)), 9e-6, 0.05e-6);
  EXPECT_NEAR(seconds_of_one_message(network, 8, GpuKernel::of(Protocol::simple, 3, 3)), 24e-6, 0.05e-6);
}

TEST(GpuTiming, ALongMessageGoesAtTheRateOfItsBlocksOrOfItsCable) {
  const Network network = gpu_star(R"(efficiency = 0.8
ll = { block_rate = "10GB/s" }
simple = { block_rate = "10GB/s" }
)");
  constexpr std::size_t kBytes = 1'000'000'000;
  const auto rate_of = [&](Protocol protocol, int blocks) {
    return kBytes / seconds_of_one_message(network, kBytes, GpuKernel::of(protocol, blocks, blocks));
  };
  EXPECT_NEAR(rate_of(Protocol::simple, 2), 20e9, 0.4e9);
  EXPECT_NEAR(rate_of(Protocol::simple, 16), 80e9, 1.6e9);
  EXPECT_NEAR(rate_of(Protocol::ll, 16), 40e9, 0.8e9);
}

TEST(GpuTiming, PicksFlagsForShortCallsAndMoreBlocksForLongOnes) {
  const Routes routes(load_network("dgx-a100"), 8);
  const VerifiedSchedule ring = built_in("allreduce/ring", 8);
  const TimingModel model(ring.schedule, 1, Placement::out_of_place, routes);
  const GpuKernel for_short = model.kernel_for(256, 4).value();
  const GpuKernel for_long = model.kernel_for(256 << 20, 4).value();
  EXPECT_EQ(for_short.protocol, Protocol::ll);
  EXPECT_NE(for_long.protocol, Protocol::ll);
  EXPECT_GE(for_long.blocks, 8 * for_short.blocks);
}

TEST(GpuTiming, ExtrapolationAgreesWithEverySlice) {
  const Routes routes(load_network("dgx-a100"), 16);
  const VerifiedSchedule tree = built_in("allreduce/tree", 16);
  TimingModel model(tree.schedule, tree.report.summary.buffering, Placement::out_of_place, routes, false, {},
                    {.exact = GpuKernel::of(Protocol::ll128, 2, 1)});
  const Prediction quick = model.predict(256 << 20, DataType::float32);
  model.skip_ahead_above(-1);
  EXPECT_GT(quick.skipped_slices, 0);
  EXPECT_NEAR(quick.seconds, model.predict(256 << 20, DataType::float32).seconds, 0.03 * quick.seconds);
}

TEST(GpuNetworks, AreTheSameOnceWritten) {
  for (const char* preset : kGpuPresets) {
    const Network network = load_network(preset);
    const Routes before(network, 16);
    const Routes after(parse_network({"y.toml", to_toml(network)}), 16);
    for (const std::int64_t bytes : {1 << 10, 1 << 20, 1 << 28}) {
      const double seconds = nccl::Library(before).seconds(CollectiveKind::allreduce, bytes);
      EXPECT_NEAR(nccl::Library(after).seconds(CollectiveKind::allreduce, bytes), seconds, seconds * 1e-3)
          << preset;
    }
  }
}

TEST(GpuNetworks, RefuseWhatNoGpuHas) {
  const auto error_for = [](const std::string& gpu, const std::string& head = "") {
    return error_of<UsageError>([&] { Routes(gpu_star(gpu, head), 4); });
  };
  EXPECT_THAT(error_for("efficiency = 1.5"), HasSubstr("efficiency"));
  EXPECT_THAT(error_for("channels = 0"), HasSubstr("channels"));
  EXPECT_THAT(error_for("generation = \"kepler\""), HasSubstr("kepler"));
  EXPECT_THAT(error_for("", "reducing_switches = [\"t\"]\n"), HasSubstr("\"t\""));
}

TEST(ReducingSwitches, LowerTheBoundOfAnAllreduceToOneCrossing) {
  const auto bound_on = [](const Network& network) {
    return lower_bound(Collective(CollectiveKind::allreduce, 4, 1), 1'000'000'000, 1, Routes(network, 4))
        .bandwidth_seconds;
  };
  EXPECT_NEAR(bound_on(gpu_star("")), 15e-3, 1e-9);
  EXPECT_NEAR(bound_on(gpu_star("", "reducing_switches = [\"s\"]\n")), 10e-3, 1e-9);
}

TEST(EightBitFloats, RoundToNearestEvenAndReplayRight) {
  EXPECT_EQ(round_to_float8(1.0F, 4), 0x38);
  EXPECT_EQ(round_to_float8(1.0625F, 4), 0x38);
  EXPECT_EQ(round_to_float8(1.1875F, 4), 0x3a);
  EXPECT_EQ(round_to_float8(-448.0F, 4), 0xfe);
  EXPECT_EQ(round_to_float8(57344.0F, 5), 0x7b);
  for (const DataType type : {DataType::float8_e4m3, DataType::float8_e5m2})
    EXPECT_TRUE(replays_right(built_in("allreduce/ring", 5), {.count = 999, .type = type})) << name_of(type);
}

TEST(Nccl, ChoosesAsItsOwnModelDoes) {
  const auto choice = [](const char* preset, int ranks, CollectiveKind kind, double bytes) {
    const Routes routes(load_network(preset), ranks);
    return nccl::Library(routes).launch({kind}, bytes).name;
  };
  using enum CollectiveKind;
  EXPECT_THAT(choice("dgx-a100", 8, allreduce, 1 << 10), StartsWith("ring, LL on"));
  EXPECT_EQ(choice("dgx-a100", 8, allreduce, 1 << 30), "ring, Simple on 24 thread blocks");
  EXPECT_THAT(choice("dgx-a100", 128, allreduce, 1 << 10), StartsWith("tree, LL on"));
  EXPECT_THAT(choice("dgx-a100", 128, allreduce, 16 << 20), StartsWith("tree, LL128"));
  EXPECT_THAT(choice("dgx-h100", 8, allreduce, 1 << 30), StartsWith("NVLS, Simple"));
  EXPECT_THAT(choice("dgx-h100", 16, allreduce, 1 << 30), StartsWith("NVLS tree"));
  EXPECT_THAT(choice("dgx-h100", 16, alltoall, 1 << 30), StartsWith("sends and receives"));
  EXPECT_THAT(error_of<UsageError>([&] { choice("dgx-h100", 8, scan, 8); }), HasSubstr("NCCL has no scan"));
}

TEST(Nccl, NeverBeatsTheBound) {
  using enum CollectiveKind;
  for (const char* preset : kGpuPresets) {
    for (const int ranks : {2, 8, 24}) {
      const Routes routes(load_network(preset), ranks);
      nccl::Library library(routes);
      for (const CollectiveKind kind : {allreduce, allgather, reduce_scatter, broadcast, reduce, alltoall}) {
        for (const std::int64_t bytes : {1 << 12, 1 << 22, 1 << 30}) {
          const Collective collective(kind, ranks, 1);
          EXPECT_GE(library.seconds(kind, bytes),
                    lower_bound(collective, SizeTimer::count_for(collective, bytes), 4, routes).seconds())
              << preset << " " << ranks << " " << name_of(kind) << " " << bytes;
        }
      }
    }
  }
}

TEST(Nccl, ItsSchedulesReplayRight) {
  for (const char* preset : {"dgx-a100", "dgx-h100"}) {
    const Routes routes(load_network(preset), 24);
    nccl::Library library(routes);
    for (const double bytes : {1e3, 1e7, 1e10}) {
      const nccl::Launch launch = library.launch({CollectiveKind::allreduce}, bytes);
      EXPECT_TRUE(replays_right(*launch.verified, {.count = 1000, .placement = Placement::in_place}))
          << preset << ": " << launch.name;
    }
  }
}

TEST(Nccl, GainsFromANetworkThatReduces) {
  Network network = load_network("dgx-h100");
  const auto seconds = [&] {
    const Routes routes(network, 64);
    return nccl::Library(routes).seconds(CollectiveKind::allreduce, 1 << 30);
  };
  const double without = seconds();
  std::string text = to_toml(network);
  const std::string reducing = "reducing_switches = [";
  network = parse_network({"y.toml", text.insert(text.find(reducing) + reducing.size(), "\"infiniband\", ")});
  EXPECT_LT(seconds(), 0.85 * without);
}

}  // namespace
}  // namespace collc::test
