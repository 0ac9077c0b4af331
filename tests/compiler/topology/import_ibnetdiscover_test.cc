#include "tests/compiler/topology/imported.h"

namespace collc::test::importing {
namespace {

/// One switch, with an adapter for each description.
std::string subnet(const Names& descriptions, std::string_view rate = "4xEDR") {
  std::string leaf = "Switch\t36 \"S-1\"\t\t# \"MF0;leaf:MQM8700/U1\" enhanced port 0 lid 1 lmc 0\n";
  std::string adapters;
  for (int port = 1; const std::string& description : descriptions) {
    leaf += fmt::format("[{0}]\t\"H-{0}\"[1](a{0}) \t\t# \"{1}\" lid 2 {2}\n", port, description, rate);
    adapters += fmt::format(
        "\nvendid=0x2c9\nCa\t1 \"H-{0}\"\t\t# \"{1}\"\n[1](a{0}) \t\"S-1\"[{0}]\t\t# lid 2 lmc 0 \"leaf\" "
        "lid 1 {2}\n",
        port++, description, rate);
  }
  return leaf + adapters;
}

TEST(ImportIbnetdiscover, AHostIsOneNodeWithACableForEachAdapter) {
  const Imported site = imported(subnet({"n10 mlx5_0", "n2 HCA-1", "n2 HCA-2", "Ufm mlx5_0"}));
  EXPECT_THAT(site.nodes, ElementsAre("n2", "n10", "Ufm"));
  EXPECT_THAT(site.cables(), UnorderedElementsAre("leaf n10 12.5GB/s 500ns", "leaf n2 12.5GB/s 500ns",
                                                  "leaf n2 12.5GB/s 500ns", "Ufm leaf 12.5GB/s 500ns"));
  EXPECT_THAT(site.notes, ElementsAre(HasSubstr("--latency")));
}

TEST(ImportIbnetdiscover, RatesAreOfDataAfterTheLineCode) {
  for (const auto& [word, gigabits] : {std::pair{"1xSDR", 2.0},
                                       {"4xQDR", 32},
                                       {"4xFDR10", 40},
                                       {"4xFDR", 54.545},
                                       {"2xHDR", 100},
                                       {"4xNDR", 400}})
    EXPECT_NEAR(imported(subnet({"n1"}, word)).links.at(0).bandwidth * 8 / 1e9, gigabits, 0.001) << word;
}

TEST(ImportIbnetdiscover, UnnamedAdaptersComeLastAndSharpIsNoHost) {
  const Imported site = imported(subnet({"MT4129 ConnectX7   Mellanox Technologies", "localhost HCA-1",
                                         "Mellanox Technologies Aggregation Node", "n1 HCA-1"}));
  EXPECT_THAT(site.nodes, ElementsAre("n1", "H-1", "H-2"));
  EXPECT_EQ(site.links.size(), 3);
  EXPECT_THAT(site.notes, Contains(HasSubstr("2 adapters")));
}

TEST(ImportIbnetdiscover, MachinesOfOneNameAreNotMerged) {
  EXPECT_THAT(imported(subnet({"ubuntu mlx5_0", "ubuntu mlx5_0", "n1", "n1"})).nodes,
              ElementsAre("n1", "H-1", "H-2"));
}

TEST(ImportIbnetdiscover, TheFunctionsOfACardAreInOneHost) {
  for (const char* second : {"n1 HCA-1", "MT4129 ConnectX7   Mellanox Technologies"}) {
    std::string text = subnet({"n1 HCA-1", second});
    for (const char* adapter : {"Ca\t1 \"H-1", "Ca\t1 \"H-2"})
      text.insert(text.find(adapter), "sysimgguid=0xa1\n");
    EXPECT_THAT(imported(text).cables(), ElementsAre("leaf n1 12.5GB/s 500ns", "leaf n1 12.5GB/s 500ns"));
  }
}

TEST(ImportIbnetdiscover, KeepsParallelCablesAndTellsLikeSwitchesApart) {
  const Imported site = imported(R"(
Switch 8 "S-1" # "SwitchX" base port 0 lid 1 lmc 0
[1] "H-1"[1] # "n1" lid 3 4xQDR
[2][ext 7] "S-2"[2] # "SwitchX" lid 2 4xQDR
[3] "S-2"[3] # "SwitchX" lid 2 1xQDR
Switch 8 "S-2" # "SwitchX" base port 0 lid 2 lmc 0
[2] "S-1"[2][ext 7] # "SwitchX" lid 1 4xQDR
[3] "S-1"[3] # "SwitchX" lid 1 1xQDR
Ca 1 "H-1" # "n1"
)");
  EXPECT_THAT(site.cables(), ElementsAre("S-1 n1 4GB/s 500ns", "S-1 S-2 4GB/s 500ns", "S-1 S-2 1GB/s 500ns"));
}

TEST(ImportIbnetdiscover, OptionsSupplyOnlyWhatIsMissing) {
  EXPECT_THAT(refusal(subnet({"n1"}, "4x???"), {}), AllOf(HasSubstr("site:2:"), HasSubstr("--bandwidth")));
  EXPECT_THAT(imported(subnet({"n1"}, "4x???"), both_options()).cables(),
              ElementsAre("leaf n1 10GB/s 1000ns"));
  const Imported rated = imported(subnet({"n1"}), both_options());
  EXPECT_THAT(rated.cables(), ElementsAre("leaf n1 12.5GB/s 1000ns"));
  EXPECT_THAT(rated.notes, ElementsAre(HasSubstr("--bandwidth has no effect")));
}

TEST(ImportIbnetdiscover, RefusesDamagedOutput) {
  const std::string whole = subnet({"n1", "n2"});
  EXPECT_THAT(refusal(whole.substr(0, whole.rfind("Ca"))),
              HasSubstr("site:3: error: this cable leads to \"H-2\""));
  EXPECT_THAT(refusal(whole + whole), HasSubstr("\"S-1\" is described twice"));
  EXPECT_THAT(refusal(whole + "[2] \"S-1\"[1]\n"), HasSubstr("another cable"));
  EXPECT_THAT(refusal(whole + "[2] \"S-\n"), HasSubstr("lacks the cable's other end"));
  EXPECT_THAT(refusal("Ca 1 \"H-1\" # \"n1\"\n"), HasSubstr("no cable"));
}

}  // namespace
}  // namespace collc::test::importing
