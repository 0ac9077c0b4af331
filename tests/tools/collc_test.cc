#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;
using Collc = InDirectory;

TEST_F(Collc, CompilesAndChecks) {
  ASSERT_THAT(run("collc compile allreduce/ring --ranks 8 -o ring8.xml"),
              ExitsSaying(0, "allreduce on 8 ranks, out of place; 120 steps: ok"));
  EXPECT_THAT(run("collc check ring8.xml"), ExitsSaying(0, "14 rounds"));
  const nlohmann::json report = run("collc check ring8.xml --json").json();
  EXPECT_EQ(report["verdict"], "ok");
  EXPECT_EQ(report["collective"], "allreduce");
  EXPECT_EQ(report["ranks"], 8);
  EXPECT_EQ(report["steps"], 120);
  EXPECT_EQ(report["findings"].size(), 0);
  EXPECT_EQ(report["summary"]["sent_share"], 1.75);
}

TEST_F(Collc, PointsToTheCommandThatIsMeant) {
  EXPECT_THAT(run("collc compile allreduce/ring --ranks 2 -o plan.json"),
              ExitsSaying(2, "export --to mscclpp"));
  EXPECT_THAT(run("collc profile run/"), ExitsSaying(2, "are in collsim"));
  EXPECT_THAT(run("collsim profle run/"), ExitsSaying(2, "did you mean \"profile\"?"));
  EXPECT_THAT(run("collc compile allreduce/ring --ranks 2 -o profle; collsim profle"), Exits(0));
}

TEST_F(Collc, ReportsFindingsWithFileAndLine) {
  const Outcome outcome =
      run("collc compile allreduce/ring --ranks 2 -o - | sed '5s/rrcs/rcs/' > bad.xml; collc check bad.xml "
          "--json");
  ASSERT_THAT(outcome, Exits(1));
  const nlohmann::json finding = outcome.json()["findings"][0];
  EXPECT_EQ(finding["severity"], "error");
  EXPECT_EQ(finding["kind"], "wrong-result");
  EXPECT_EQ(finding["file"], "bad.xml");
  EXPECT_EQ(finding["line"], 5);
}

TEST_F(Collc, NamesAMissingCollectiveWithAs) {
  ASSERT_THAT(
      run(R"(collc compile gather/binomial --ranks 5 --root 3 -o - | sed 's/ coll="gather"//; s/ root="3"//' > x.xml)"),
      Exits(0));
  EXPECT_THAT(run("collc check x.xml"), ExitsSaying(0, "unchecked"));
  EXPECT_THAT(run("collc check x.xml --strict"), Exits(1));
  EXPECT_THAT(run("collc check x.xml --as gather --strict"), ExitsSaying(0, "ok: gather on 5 ranks, root 3"));
  EXPECT_THAT(run("collc check x.xml --as allgather"), ExitsSaying(1, "wrong-result"));
}

TEST_F(Collc, ChecksSeveralAndExitsWithTheWorst) {
  write("junk.xml", "junk");
  const Outcome outcome = run("collc check absent.xml junk.xml allreduce/ring --ranks 2 --json");
  EXPECT_THAT(outcome, Exits(2));
  EXPECT_EQ(outcome.json()["schedules"][1]["verdict"], "malformed");
  EXPECT_EQ(outcome.json()["schedules"][2]["verdict"], "ok");
}

TEST_F(Collc, WritesAndChecksGpuDialects) {
  EXPECT_THAT(run("collc compile allreduce/ring --ranks 4 -o ours.xml; collc check ours.xml --target msccl"),
              ExitsSaying(1, "ok, but not for msccl"));
  EXPECT_THAT(run("collc export ours.xml --to msccl -o a.xml; collc check a.xml --target msccl"),
              ExitsSaying(0, "also for msccl"));
  EXPECT_THAT(run("collc compile allgather/ring --ranks 4 --target rccl --proto ll128 --max-bytes 1M -o "
                  "b.xml; cat b.xml"),
              ExitsSaying(0, R"(proto="LL128")"));
  EXPECT_THAT(run("collc compile allreduce/ring --ranks 40 --target rccl -o c.xml"),
              ExitsSaying(1, "its limit is 64"));
  EXPECT_FALSE(exists(path("c.xml")));
}

TEST_F(Collc, JudgesForATargetWhatItWouldLoad) {
  EXPECT_THAT(run("collc check reduce_scatter/ring --ranks 4 --target rccl"),
              ExitsSaying(0, "also for rccl"));
  ASSERT_THAT(run("collc compile allgather/ring --ranks 4 --target msccl --min-bytes 1M --max-bytes 1M -o - |"
                  "sed 's/coll=.allgather./coll=\"custom\"/' > x.xml"),
              Exits(0));
  EXPECT_THAT(read("x.xml"), HasSubstr(R"(maxBytes="1048577")"));
  EXPECT_THAT(run("collc check x.xml --as allgather --target msccl"),
              ExitsSaying(1, "each must be 0, or 4 and 4"));
  EXPECT_THAT(run("sed 's/i_chunks=.1./i_chunks=\"4\"/' x.xml > y.xml; "
                  "collc check y.xml --as allgather --target msccl"),
              ExitsSaying(0, "also for msccl"));
  EXPECT_EQ(run("collc check x.xml --as allgather --target rccl --json").json()["findings"][0]["kind"],
            "target-refuses");
}

TEST_F(Collc, ReadsBackAGatherForRccl) {
  ASSERT_THAT(run("collc compile gather/binomial --ranks 4 -o ours.xml"), Exits(0));
  EXPECT_THAT(run("collc check ours.xml --target rccl"), ExitsSaying(1, "4 times too small"));
  ASSERT_THAT(run("collc export ours.xml --to rccl --max-bytes 4K -o a.xml"), Exits(0));
  EXPECT_THAT(read("a.xml"), HasSubstr(R"(nchunksperloop="1")"));
  EXPECT_THAT(read("a.xml"), HasSubstr(R"(maxBytes="1024")"));
  EXPECT_THAT(run("collc check a.xml --target rccl"), ExitsSaying(0, "ok, also for rccl"));
  EXPECT_THAT(run("collsim a.xml --size 4K"), ExitsSaying(0, "0 wrong elements"));
  EXPECT_THAT(run("collc export a.xml --to rccl -o b.xml && cmp a.xml b.xml"), Exits(0));
}

TEST_F(Collc, AppendsToRedirectedOutput) {
  write("log", "earlier\n");
  ASSERT_THAT(run("collc compile allreduce/ring --ranks 2 -o /dev/stdout >> log"), Exits(0));
  EXPECT_THAT(read("log"), ::testing::StartsWith("earlier\n<algo"));
}

TEST_F(Collc, LeavesNoDraftWhenItIsStopped) {
  const Outcome outcome = run(R"(mkdir out; collc compile allreduce/ring --ranks 300 -o out/ & job=$!
    until [[ -n $(ls -A out) ]]; do :; done; kill $job || true; wait $job || true; ls -A out)");
  EXPECT_EQ(occurrences(outcome.out, ".part"), 0);
  EXPECT_EQ(occurrences(outcome.out, ".xml\n"), 300);
}

TEST_F(Collc, ImportsPastASymbolicLink) {
  write("shared/common.coll", "def all() { ring_allreduce(world, 0..chunks) }");
  write("shared/x/a.coll", "import \"../common\"\nalgorithm allreduce { all() }");
  EXPECT_THAT(run("ln -s shared/x mine; collc check mine/a.coll --ranks 2"), ExitsSaying(0, "ok"));
}

TEST_F(Collc, PrintsWithOrWithoutBrackets) {
  write("a.coll", "param s = 0\nprint (ranks + 1) % 2, s\nprint(ranks, 7)\nalgorithm allreduce { }");
  EXPECT_EQ(run(R"(collc graph a.coll --ranks 1 --set 's="a:b,c"' -o a.dot)").err, "0 a:b,c\n1 7\n");
}

TEST_F(Collc, Draws) {
  ASSERT_THAT(run("for x in dot svg png PDF; do collc graph allreduce/ring --ranks 4 -o x.$x; done"),
              Exits(0));
  EXPECT_TRUE(read("x.dot").starts_with("digraph"));
  EXPECT_THAT(read("x.svg"), HasSubstr("rank 3"));
  EXPECT_TRUE(read("x.png").starts_with("\x89PNG"));
  EXPECT_TRUE(read("x.PDF").starts_with("%PDF"));
  EXPECT_THAT(run("PATH=$BUILD/bin collc graph allreduce/ring --ranks 4 -o y.svg"),
              ExitsSaying(2, "install graphviz"));
}

TEST_F(Collc, ListsAlgorithmsWithTheirParameters) {
  const nlohmann::json algorithms = run("collc list --json").json()["algorithms"];
  const auto tree = std::find_if(algorithms.begin(), algorithms.end(),
                                 [](const auto& each) { return each["name"] == "allreduce/tree"; });
  ASSERT_NE(tree, algorithms.end());
  EXPECT_EQ((*tree)["collective"], "allreduce");
  EXPECT_EQ((*tree)["parameters"]["arity"], "2");
}

TEST_F(Collc, TakesParametersEitherWayAndPrefersAPath) {
  EXPECT_THAT(run("collc compile 'allreduce/ring:order=[0,3,2,1]' --ranks 4 -o a.xml; collc compile "
                  "allreduce/ring --set 'order=[0,3,2,1]' --ranks 4 -o b.xml; cmp a.xml b.xml"),
              Exits(0));
  EXPECT_THAT(read("a.xml"), HasSubstr(R"(send="3" recv="1")"));
  EXPECT_THAT(run("mkdir allreduce; collc list --source allgather/ring > allreduce/ring; collc compile "
                  "allreduce/ring --ranks 2 -o c.xml"),
              ExitsSaying(0, "allgather on 2 ranks"));
}

TEST_F(Collc, ExplainsMistakesAndLeavesNothingBehind) {
  write("kept.xml", "earlier");
  write("bad.coll", "algorithm allreduce { }");
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"", 2, "a command is needed"},
      {"compil", 2, "did you mean \"compile\"?"},
      {"compile allreduce/rign --ranks 2 -o kept.xml", 2, "did you mean \"allreduce/ring\"?"},
      {"compile allreduce/ring -o kept.xml", 2, "--ranks is required"},
      {"compile allreduce/ring -n 4 -o kept.xml", 2, "did you mean \"--ranks\"?"},
      {"compile allreduce/ring --ranks 0 -o kept.xml", 2,
       "--ranks: \"0\" is not a whole number from 1 to 65,536"},
      {"compile allreduce/tree --ranks 2 --set arty=3 -o kept.xml", 2, "did you mean \"arity\"?"},
      {"compile reduce/chain --ranks 2 --root 2 -o kept.xml", 2, "the root is 2, but the ranks are 0 to 1"},
      {"compile allreduce/ring --ranks 2 -o no/such.xml", 2, "cannot write no/such.xml"},
      {"compile allreduce/ring --ranks 2 -o /dev/full", 2, "No space left on device"},
      {"compile bad.coll --ranks 2 -o bad.coll", 2, "would overwrite a source"},
      {"compile bad.coll --ranks 2 -o kept.xml", 1,
       "bad.coll:1:1: error: rank 0 ends with chunk 0 missing the contribution of rank 1"},
      {"check allreduce/ring", 2, "needs --ranks"},
      {"check allreduce/ring --ranks 2 --in-place --out-of-place", 2, "not both"},
      {"compile allreduce/ring --ranks 2 -o - --json", 2, "--json needs standard output"},
      {"export allreduce/ring --ranks 2 --to cpp --proto LL -o kept.xml", 2,
       "go with --to msccl, mscclpp or rccl"},
      {"check absent.xml 2>/dev/full", 2, ""},
  };
  for (const auto& [arguments, code, message] : cases)
    EXPECT_THAT(run("collc " + arguments), ExitsSaying(code, message));
  EXPECT_EQ(read("kept.xml"), "earlier");
  EXPECT_EQ(run("collc check absent.xml --json").json()["exit_code"], 2);
}

#ifndef __SANITIZE_ADDRESS__  // it needs terabytes of address space
TEST_F(Collc, RefusesHugeClaimsInLittleMemory) {
  for (const char* claim :
       {R"(ngpus="2147483648" nchunksperloop="1")", R"(ngpus="1" nchunksperloop="2147483648")",
        R"(ngpus="65536" nchunksperloop="16777216")"}) {
    write("x.xml", fmt::format(R"(<algo coll="allreduce" {}><gpu id="0"/></algo>)", claim));
    EXPECT_THAT(run("ulimit -v 100000; collc check x.xml"), ExitsSaying(1, "malformed"));
  }
  EXPECT_THAT(run("truncate -s 5G big.xml; ulimit -v 100000; collc check big.xml"),
              ExitsSaying(1, "larger than the limit of 4 GiB"));
  EXPECT_THAT(run("ulimit -v 100000; collc compile allreduce/ring --ranks 2000 -o x.xml"),
              ExitsSaying(3, "out of memory"));
}
#endif

TEST_F(Collc, EveryCommandHasHelpWithExamples) {
  for (const char* command : {"", "compile", "check", "list", "graph", "export"}) {
    EXPECT_THAT(run(fmt::format("collc {} --help", command)), ExitsSaying(0, "Examples:\n  collc"));
  }
  EXPECT_THAT(run("collc --version"), ExitsSaying(0, "collc 1."));
}

TEST_F(Collc, SaysWhenAHierarchyHasOneNode) {
  EXPECT_THAT(run("collc check allreduce/hierarchical --ranks 8"), ExitsSaying(0, "has all 8 ranks on one"));
  EXPECT_EQ(run("collc check allreduce/hierarchical --ranks 8 --ranks-per-node 8").err, "");
  EXPECT_EQ(run("collc check allreduce/ring --ranks 8").err, "");
}

TEST_F(Collc, ListsOneCollective) {
  const std::string listing = run("collc list gather").out;
  EXPECT_THAT(listing, ::testing::StartsWith("gather/binomial"));
  EXPECT_EQ(occurrences(listing, "\n"), 2);
}

using Scripts = InDirectory;

TEST_F(Scripts, ShowTheirUsage) {
  EXPECT_THAT(run("cluster 2 collrun info"), ExitsSaying(2, "cluster HOSTS SLOTS_PER_HOST"));
  EXPECT_THAT(run("loopback --help"), ExitsSaying(0, "tools/loopback mpirun"));
}

TEST_F(Scripts, CheckIncludesCatchesAWrongDirection) {
  write("compiler/verify/x.cc", "#include \"compiler/schedule/schedule.h\"\n");
  EXPECT_THAT(run("check-includes ."), Exits(0));
  write("compiler/verify/x.cc", "#include \"compiler/lower/lower.h\"\n");
  EXPECT_THAT(run("check-includes ."), ExitsSaying(1, "compiler/verify may include only"));
}

TEST_F(Collc, GivesAVerdictOnAProgramThatDoesNotCompile) {
  for (const auto& [body, verdict] : {std::pair{"reduce 0 from 1 into 0", "wrong-result"},
                                      {"reduce 0 from [1, 1] into 0", "wrong-result"},
                                      {"round { send 0 from 1 to 0; send 0 from 2 to 0 }", "race"},
                                      {"send 0 form 1 to 0", "malformed"}}) {
    write("wrong.coll", std::string("algorithm reduce {\n") + body + "\n}");
    const Outcome outcome = run("collc check wrong.coll --ranks 3 --json");
    EXPECT_THAT(outcome, ExitsSaying(1, "wrong.coll:2:"));
    const nlohmann::json json = outcome.json();
    EXPECT_EQ(json["verdict"], verdict);
    EXPECT_EQ(json["findings"][0]["line"], 2);
    EXPECT_EQ(json["exit_code"], 1);
    EXPECT_TRUE(json["error"].is_string());
  }
}

TEST_F(Collc, ListsADeclaredCollective) {
  EXPECT_THAT(run("collc list halo"), ExitsSaying(0, "halo/exchange"));
  EXPECT_THAT(run("collc list hallo"), ExitsSaying(2, "did you mean \"halo\"?"));
}

TEST_F(Collc, TakesLevelsThatNest) {
  write("x.coll", "print [len(level) for level in levels]\nalgorithm broadcast { send 0 along world }");
  EXPECT_THAT(run("collc check x.coll --ranks 16 --ranks-per-node 4 --levels 8,2"),
              ExitsSaying(0, "[8, 4, 2, 1]"));
  EXPECT_THAT(run("collc check x.coll --ranks 16 --ranks-per-node 4 --levels 6"),
              ExitsSaying(2, "groups of 6 ranks do not nest"));
  EXPECT_THAT(run("collsim x.coll --ranks 64 --network torus"), ExitsSaying(0, "[64, 8, 1]"));
}

}  // namespace
}  // namespace collc::test
