#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace collc::test {
namespace {

using SiteFiles = InDirectory;

TEST_F(SiteFiles, IslandsAreShownAndConvertedAndHoldAJobThatFitsOne) {
  write("site.conf", "SwitchName=hall1 Nodes=a[1-4]\nSwitchName=hall2 Nodes=b[1-3]\n");
  ASSERT_THAT(
      run("for out in site.toml site.svg; do collsim network site.conf --bandwidth 100Gbit -o $out; done"),
      Exits(0));
  EXPECT_THAT(run("collsim network site.toml"), ExitsSaying(0, "3 ranks, from b1 on"));
  EXPECT_EQ(run("collsim network site.toml --json").json()["ranks"], 7);
  EXPECT_THAT(run("collsim allreduce/ring --ranks 4 --network site.toml"), Exits(0));
  EXPECT_THAT(run("collsim allreduce/ring --ranks 5 --network site.toml"),
              ExitsSaying(2, "no route from a1 to b1, the node of rank 4"));
}

TEST_F(SiteFiles, AnUnknownKindGetsTheListOfKnownOnes) {
  for (const char* text :
       {"ClusterName=big\nNodeName=n[1-4] CPUs=8\n", "{\"nodes\": 4}", "Machine (63GB total)\n"}) {
    write("site", text);
    const Outcome outcome = run("collsim network site");
    EXPECT_THAT(outcome, ExitsSaying(2, "Those are: collc's TOML, NCCL topology XML, ibnetdiscover output"));
    EXPECT_THAT(outcome.err, ::testing::Not(::testing::HasSubstr("bad TOML")));
  }
  write("ours", "format = 1\ntopology = flat\n");
  EXPECT_THAT(run("collsim network ours"), ExitsSaying(2, "bad TOML"));
}

TEST_F(SiteFiles, AFailedCableIsMarkedInPictures) {
  write("torus.toml",
        "format = 1\ntopology = \"torus\"\n[network]\nlatency = \"1us\"\nbandwidth = \"100Gbit\"\n"
        "[torus]\ndimensions = [4, 4]\n[[change]]\nbetween = [\"node 5\", \"node 6\"]\nfailed = true\n");
  ASSERT_THAT(run("collsim network torus.toml -o map.svg; collsim allreduce/ring --ranks 16 --network "
                  "torus.toml --plot load.svg"),
              Exits(0));
  for (const char* picture : {"map.svg", "load.svg"})
    EXPECT_EQ(occurrences(read(picture), "node 5 ↔ node 6: failed"), 1) << picture;
}

TEST_F(SiteFiles, ACableThatAListedGridLacksIsMarkedToo) {
  std::string mesh = "format = 1\ntopology = \"links\"\nnodes = [";
  std::string links;
  for (int node = 0; node < 16; ++node) {
    mesh += fmt::format("\"n{}\",", node);
    for (const int next : {node + 1, node + 4}) {
      if (next < 16 && (next == node + 4 || (next % 4 != 0 && node != 5)))
        links += fmt::format(
            "[[link]]\nbetween = [\"n{}\", \"n{}\"]\nbandwidth = \"1Gbit\"\nlatency = \"1us\"\n", node, next);
    }
  }
  write("mesh.toml", mesh + "]\n" + links);
  ASSERT_THAT(run("collsim network mesh.toml -o map.svg"), Exits(0));
  EXPECT_EQ(occurrences(read("map.svg"), ": missing"), 1);
  EXPECT_EQ(occurrences(read("map.svg"), "n5 ↔ n6: missing"), 1);
}

}  // namespace
}  // namespace collc::test
