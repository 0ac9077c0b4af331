#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/corpus.h"
#include "tests/support/process.h"

namespace collc::test {
namespace {

class Generated : public InDirectory {
 protected:
  /// From x.xml, which is then removed.
  void build_and_run(int ranks) const {
    ASSERT_THAT(
        run(fmt::format("collc export x.xml --to cpp -o x.cc; rm x.xml; {}", build_command("x.cc -o x"))),
        Exits(0));
    const Outcome outcome = run(fmt::format("mpirun -n {} ./x -b 4 -e 1M -f 64 -n 2 --json", ranks));
    ASSERT_THAT(outcome, Exits(0));
    EXPECT_EQ(outcome.json()["wrong"], 0);
    EXPECT_EQ(outcome.json()["rows"].size(), 4);
  }
};

TEST_F(Generated, ARingWhoseNameTriesToBreakOut) {
  ASSERT_THAT(
      run(R"sh(collc compile allreduce/ring --ranks 4 -o - | sed 's|name="[^"]*"|name="*/\&quot;; #error \\\&#10;??/"|' > x.xml)sh"),
      Exits(0));
  build_and_run(4);
  EXPECT_THAT(read("x.cc"), ::testing::HasSubstr("rrcs(in(0), out(0)),"));
  EXPECT_THAT(run("mpirun -n 3 ./x"), ExitsSaying(2, "is a schedule for 4 ranks"));
  EXPECT_THAT(run(fmt::format("sed -i 's/rrcs(in(0), out(0))/rcs(out(0))/' x.cc; {}; mpirun -n 4 ./x",
                              build_command("x.cc -o x"))),
              ExitsSaying(1, "refused: wrong-result"));
}

TEST_F(Generated, ATree) {
  ASSERT_THAT(run("collc compile allreduce/tree --ranks 5 --in-place -o x.xml"), Exits(0));
  build_and_run(5);
}

TEST_F(Generated, AnOutsideSample) {
  const std::vector<Sample> samples = corpus();
  const auto sample = std::ranges::find_if(
      samples, [](const Sample& each) { return each.path.filename() == "taccl_alltoall_n8.xml"; });
  if (sample == samples.end()) GTEST_SKIP() << kNoCorpus;
  std::filesystem::copy_file(sample->path, path("x.xml"));
  build_and_run(8);
}

TEST_F(Generated, AFunctionForAnApplication) {
  write("app.cc", R"cc(
#include <collc/communicator.h>
#include <array>
    void prefix_sums(collc::Communicator&, collc::Input, collc::Output, collc::ReduceOp);
    int main() {
      MPI_Init(nullptr, nullptr);
      collc::Communicator world(MPI_COMM_WORLD);
      std::array<int, 3> ones{1, 1, 1}, sums{};
      for (int i = 0; i < 2; ++i) prefix_sums(world, ones, sums, collc::ReduceOp::sum);
      MPI_Finalize();
      return sums[2] == world.rank() + 1 ? 0 : 1;
    })cc");
  EXPECT_THAT(run(fmt::format("collc export scan/doubling --ranks 3 --to cpp --function prefix_sums -o f.cc; "
                              "{}; mpirun -n 3 ./app",
                              build_command("app.cc f.cc -o app"))),
              Exits(0));
  EXPECT_THAT(run("collc export scan/doubling --ranks 3 --to cpp --function 'f(){}' -o f.cc"),
              ExitsSaying(2, "cannot be the name"));
}

}  // namespace
}  // namespace collc::test
