#include "tests/compiler/topology/imported.h"

namespace collc::test::importing {
namespace {

/// The options give the figures.
Imported dimensions(std::string_view shapes, std::string_view sizes) {
  return imported(fmt::format("topology: [{}]\nnpus_count: [{}]\n", shapes, sizes),
                  {.bandwidth = 1e9, .latency = 0});
}

TEST(ImportAstraSim, FiguresAreOfOneLinkAndGigabytesAreBinary) {
  const Imported site =
      imported("topology: [ Switch ]\nnpus_count: [ 2 ]\nbandwidth: [ 50.0 ]  # GB/s\nlatency:\n  - 500\n");
  ASSERT_EQ(site.links.size(), 2);
  EXPECT_EQ(site.links[0].bandwidth, 50.0 * (1 << 30));
  EXPECT_DOUBLE_EQ(site.links[0].latency, 500e-9);
  EXPECT_THAT(site.hosts, IsEmpty());
  EXPECT_THAT(site.notes, IsEmpty());
}

TEST(ImportAstraSim, WiresEachShape) {
  EXPECT_THAT(dimensions("Ring", "4").cables(), ElementsAre("npu0 npu1 1GB/s 0ns", "npu1 npu2 1GB/s 0ns",
                                                            "npu2 npu3 1GB/s 0ns", "npu0 npu3 1GB/s 0ns"));
  EXPECT_THAT(dimensions("ring", "2").cables(), ElementsAre("npu0 npu1 1GB/s 0ns"));
  EXPECT_EQ(dimensions("FullyConnected", "5").links.size(), 10);
}

TEST(ImportAstraSim, TheFirstDimensionChangesFastestAndGivesHosts) {
  const Imported site = dimensions("Ring, Switch", "2, 2");
  EXPECT_THAT(site.hosts, ElementsAre(Names{"npu0", "npu1"}, Names{"npu2", "npu3"}));
  EXPECT_THAT(site.cables(), UnorderedElementsAre("npu0 npu1 1GB/s 0ns", "npu2 npu3 1GB/s 0ns",
                                                  "npu0 switch1.0 1GB/s 0ns", "npu2 switch1.0 1GB/s 0ns",
                                                  "npu1 switch1.1 1GB/s 0ns", "npu3 switch1.1 1GB/s 0ns"));
}

TEST(ImportAstraSim, RefusalsNameLineAndValue) {
  EXPECT_THAT(refusal("npus_count: [4]\ntopology: [Mesh]"),
              HasSubstr("site:2: error: the topology \"Mesh\" is none of"));
  EXPECT_THAT(refusal("topology: [Ring]\nnpus_count: [4, 2]"),
              HasSubstr("site:2: error: npus_count has 2 dimensions"));
  EXPECT_THAT(refusal("topology: [Ring]\nnpus_count: [4]\nlatency: [-1]"),
              HasSubstr("site:3: error: latency is \"-1\""));
  EXPECT_THAT(refusal("topology: [Ring]\nnpus_count: [4]", {}), HasSubstr("--bandwidth"));
  EXPECT_THAT(refusal("topology: [Ring]"), HasSubstr("needs the key npus_count"));
  EXPECT_THAT(refusal("topology: [Ring\n"), HasSubstr("bad YAML"));
}

TEST(ImportAstraSim, LosesNoFiguresSilently) {
  EXPECT_THAT(refusal("latancy: [9]\ntopology: [Ring]\nnpus_count: [4]"),
              HasSubstr("site:1: error: unknown key \"latancy\"; did you mean \"latency\"?"));
  EXPECT_THAT(refusal("topology: [Ring]\nnpus_count: [4]\n---\nlatency: [9]"),
              HasSubstr("site:4: error: a second YAML document"));
}

TEST(ImportAstraSim, HasLimits) {
  EXPECT_THAT(refusal("topology: [Ring, Ring]\nnpus_count: [65536, 2]"), HasSubstr("more than 65,536"));
  EXPECT_THAT(refusal("topology: [FullyConnected]\nnpus_count: [65536]"),
              HasSubstr("more links than the limit"));
  EXPECT_THAT(refusal("topology: " + std::string(50'000, '[')), HasSubstr("bad YAML"));
  EXPECT_THAT(refusal("topology: &self [*self, *self]"), HasSubstr("no plain value"));
}

TEST(ImportAstraSim, DoesNotExpandAliases) {
  std::string yaml = "topology: [Ring]\nnpus_count: &a0 [4]\n";
  for (int level = 1; level < 64; ++level)
    yaml += fmt::format("k{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  EXPECT_EQ(imported(yaml, both_options()).nodes.size(), 4);
}

}  // namespace
}  // namespace collc::test::importing
