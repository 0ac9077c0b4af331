#include "tests/compiler/topology/imported.h"

namespace collc::test::importing {
namespace {

Names hosts_in(const std::string& hostlist) {
  return imported("SwitchName=s Nodes=" + hostlist, both_options()).nodes;
}

TEST(ImportSlurm, ReadsATreeInAnyLetterCase) {
  const Imported site = imported(R"(# two leaves
SwitchName=s0 Nodes=n[1-2]  # the old rack
switchname = s1 \
  NODES=n10,\
        n3
SWITCHNAME=top Switches="s[0-1]"
)",
                                 both_options());
  EXPECT_THAT(site.nodes, ElementsAre("n1", "n2", "n3", "n10"));
  EXPECT_THAT(site.cables(),
              ElementsAre("n1 s0 10GB/s 1000ns", "n2 s0 10GB/s 1000ns", "n3 s1 10GB/s 1000ns",
                          "n10 s1 10GB/s 1000ns", "s0 top 20GB/s 1000ns", "s1 top 20GB/s 1000ns"));
}

TEST(ImportSlurm, ExpandsHostlists) {
  EXPECT_THAT(hosts_in("tux[0-1,12],rack[1-2]n[09-10]"),
              ElementsAre("rack1n09", "rack1n10", "rack2n09", "rack2n10", "tux0", "tux1", "tux12"));
  EXPECT_THAT(hosts_in("n[9-10]-ib,n9-ib,n09-ib"), ElementsAre("n09-ib", "n9-ib", "n10-ib"));
}

TEST(ImportSlurm, NeedsABandwidth) {
  EXPECT_THAT(refusal("\nSwitchName=s Nodes=a,b", {}), AllOf(HasSubstr("site:2:"), HasSubstr("--bandwidth")));
  EXPECT_THAT(refusal("SwitchName=s Nodes=a,b LinkSpeed=900", {}),
              AllOf(HasSubstr("LinkSpeed=900 has no unit"), HasSubstr("--bandwidth")));
}

TEST(ImportSlurm, BareLinkSpeedsAreInProportion) {
  const Imported site = imported(
      "SwitchName=s Nodes=a LinkSpeed=900\nSwitchName=top Switches=s LinkSpeed=1800", both_options());
  EXPECT_THAT(site.cables(), ElementsAre("a s 10GB/s 1000ns", "s top 20GB/s 1000ns"));
  EXPECT_THAT(site.notes, Contains(HasSubstr("--bandwidth stands for LinkSpeed=900")));
}

TEST(ImportSlurm, ALinkSpeedWithAUnitIsARate) {
  EXPECT_THAT(imported("SwitchName=s Nodes=a LinkSpeed=200Gb/s").cables(), ElementsAre("a s 25GB/s 500ns"));
}

TEST(ImportSlurm, BlocksMeetAtOneSwitch) {
  EXPECT_THAT(
      imported("BlockName=b1 Nodes=n1\nBlockName=b2 Nodes=n2\nBlockSizes=1,2", both_options()).cables(),
      ElementsAre("b1 n1 10GB/s 1000ns", "all blocks b1 10GB/s 1000ns", "b2 n2 10GB/s 1000ns",
                  "all blocks b2 10GB/s 1000ns"));
}

TEST(ImportSlurm, ReadsWhatScontrolShows) {
  EXPECT_THAT(
      imported(
          "SwitchName=s Level=0 LinkSpeed=1 Nodes=a\nSwitchName=top Level=1 LinkSpeed=1 Nodes=a Switches=s",
          both_options())
          .cables(),
      ElementsAre("a s 10GB/s 1000ns", "s top 10GB/s 1000ns"));
}

TEST(ImportSlurm, TheLinkSpeedThatScontrolFillsInIsNoRate) {
  const auto shown = [](int leaf, int top) {
    return imported(fmt::format("SwitchName=s Level=0 LinkSpeed={} Nodes=a\n"
                                "SwitchName=top Level=1 LinkSpeed={} Nodes=a Switches=s",
                                leaf, top),
                    both_options())
        .cables();
  };
  EXPECT_THAT(shown(100, 1), ElementsAre("a s 10GB/s 1000ns", "s top 10GB/s 1000ns"));
  EXPECT_THAT(shown(1, 100), ElementsAre("a s 10GB/s 1000ns", "s top 10GB/s 1000ns"));
  EXPECT_THAT(shown(100, 400), ElementsAre("a s 10GB/s 1000ns", "s top 40GB/s 1000ns"));
  EXPECT_THAT(
      imported("SwitchName=s Nodes=a LinkSpeed=1\nSwitchName=top Switches=s LinkSpeed=4", both_options())
          .cables(),
      ElementsAre("a s 10GB/s 1000ns", "s top 40GB/s 1000ns"));
}

TEST(ImportSlurm, UplinksOfUnknownSpeedAreNoBottleneck) {
  EXPECT_THAT(imported("SwitchName=core Switches=up[0-1]\nSwitchName=up0 Switches=s,t\n"
                       "SwitchName=up1 Switches=s,t\nSwitchName=s Nodes=a[1-6]\nSwitchName=t Nodes=b[1-2]",
                       both_options())
                  .cables(),
              IsSupersetOf({"s up0 30GB/s 1000ns", "s up1 30GB/s 1000ns", "t up0 10GB/s 1000ns",
                            "core up0 40GB/s 1000ns"}));
  EXPECT_THAT(imported("BlockName=b1 Nodes=n[1-3]\nBlockName=b2 Nodes=n4", both_options()).cables(),
              Contains("all blocks b1 30GB/s 1000ns"));
}

TEST(ImportSlurm, KeepsASwitchApartFromAHostOfItsName) {
  EXPECT_THAT(imported("SwitchName=a Nodes=a", both_options()).cables(),
              ElementsAre("a switch a 10GB/s 1000ns"));
}

TEST(ImportSlurm, NotesIslands) {
  EXPECT_THAT(imported("SwitchName=s Nodes=a\nSwitchName=t Nodes=b", both_options()).notes,
              ElementsAre(HasSubstr("no path leads from \"a\" to \"b\"")));
}

TEST(ImportSlurm, RefusalsNameLineAndValue) {
  for (const auto& [line, complaint] : {std::pair{"SwitchName=t Node=b", "did you mean \"nodes\""},
                                        {"SwitchName=t Switches=u", "\"u\", which no SwitchName defines"},
                                        {"SwitchName=t Switches=u\nSwitchName=u Switches=t", "form a loop"},
                                        {"SwitchName=s Nodes=b", "\"s\" is defined twice"},
                                        {"SwitchName=t,Nodes=b", "runs into the next key"},
                                        {"SwitchName=t Nodes=n[3-1]", "3-1, which runs backwards"},
                                        {"SwitchName=t Nodes=n[1-3", "never closed"},
                                        {"SwitchName=t Nodes=n[a-c]", "\"a-c\" where a number"},
                                        {"SwitchName=t Nodes=b LinkSpeed=fast", "LinkSpeed is \"fast\""},
                                        {"Include more.conf", "Include is not followed"}}) {
    EXPECT_THAT(refusal(std::string("SwitchName=s Nodes=a\n") + line),
                AllOf(HasSubstr("site:2: error: "), HasSubstr(complaint)));
  }
}

TEST(ImportSlurm, HasLimits) {
  for (const char* hostlist : {"n[0-999999999999]", "n[0-999][0-999][0-999]"})
    EXPECT_THAT(refusal(std::string("SwitchName=s Nodes=") + hostlist),
                HasSubstr("more names than the limit of 65,536"));
  EXPECT_THAT(refusal("SwitchName=s Nodes=a[1-40000]\nSwitchName=t Nodes=b[1-40000]"),
              HasSubstr("80,000 hosts are above the limit"));
  EXPECT_THAT(refusal("SwitchName=s Nodes=" + std::string(129, 'n')), HasSubstr("1 to 128 characters"));
}

}  // namespace
}  // namespace collc::test::importing
