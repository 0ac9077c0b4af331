// No command destroys its input or earlier results.
#include <nlohmann/json.hpp>

#include "compiler/select/table.h"
#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;

class Outputs : public InDirectory {
 protected:
  std::string checksums() const {
    return run("find . -type f ! -path './.tmp/*' ! -name .out ! -name .err ! -name .command | sort | xargs "
               "cksum")
        .out;
  }

  void expect_refusal(const std::string& command, const std::string& message) const {
    const std::string before = checksums();
    EXPECT_THAT(run(command), ExitsSaying(2, message)) << command;
    EXPECT_EQ(checksums(), before) << command;
  }

  TuningTable table(const std::string& name) const { return parse_table({name, read(name)}); }
};

TEST_F(Outputs, AreNeverWhatTheCommandReads) {
  write("shape.inc", "def path() { return world }");
  write("main.coll", "import \"shape.inc\"\nalgorithm broadcast { send 0 along path() }");
  write("counts", "1\n2\n3\n");
  ASSERT_THAT(
      run(R"sh(collc compile allreduce/ring --ranks 3 -o s.xml; collc compile allreduce/ring --ranks 3 -o ranks/
mkdir mine; cp s.xml mine/; ln -s s.xml soft; ln s.xml hard; ln -s . here; cp s.xml s.svg
collsim network dgx1 -o net.toml; ln -s net.toml net.svg)sh"),
      Exits(0));
  for (const char* command : {
           "collsim s.xml --trace s.xml",
           "collsim s.xml --trace soft",
           "collsim soft --timeline hard",
           "collsim s.xml --plot here/mine/../s.svg --network s.svg",
           "collsim ranks/ --trace $PWD/ranks/rank-1.xml",
           "collsim allgather/ring --ranks 3 --counts counts --trace counts",
           "collsim s.xml --network net.toml --trace net.toml",
           "collsim compare s.xml s.svg --plot s.svg",
           "collsim network net.toml -o net.svg",
           "collc compile main.coll --ranks 3 -o shape.inc",
           "collc export ranks --to goal -o ranks/rank-0.xml",
           "collc graph s.svg -o s.svg",
           "collc synth allgather --network net.toml -o new.xml --plot net.svg",
           "COLLC_SCHEDULES=mine collc plan allreduce --ranks 3 -o mine/s.xml",
           "COLLC_SCHEDULES=ranks collc plan allreduce --ranks 2 -o ranks/",
           "COLLC_NETWORK=net.toml collc plan allreduce --ranks 2 --ranks-per-node 1 -o net.toml",
       })
    expect_refusal(command, "would overwrite a source");
}

TEST_F(Outputs, NeverShareAFile) {
  ASSERT_THAT(run("ln -s . here"), Exits(0));
  expect_refusal("collsim allreduce/ring --ranks 3 --timeline x.svg --trace here/x.svg", "two outputs");
  expect_refusal("collc synth allgather --ranks 3 -o x.svg --plot ./x.svg", "two outputs");
  EXPECT_THAT(run("collsim allreduce/ring --ranks 3 --timeline /dev/null --trace /dev/null"), Exits(0));
}

TEST_F(Outputs, ReplaceAFileThatIsNotRead) {
  write("x.xml", "notes");
  ASSERT_THAT(run("collc compile allreduce/ring --ranks 3 -o x.xml"), Exits(0));
  EXPECT_THAT(read("x.xml"), HasSubstr("<algo"));
}

TEST_F(Outputs, ReplaceADirectorysScheduleAndNothingElse) {
  ASSERT_THAT(run(R"sh(collc compile allreduce/ring --ranks 4 -o old/; cp -r old new; echo notes >new/notes
mv new/rank-0.xml new/RANK-0.XML; ln -sf ../old/rank-1.xml new/rank-1.xml
collc compile allgather/ring --ranks 2 -o new/)sh"),
              Exits(0));
  EXPECT_EQ(run("ls new").out, "notes\nrank-0.xml\nrank-1.xml\n");
  EXPECT_THAT(run("collc check new"), ExitsSaying(0, "allgather on 2 ranks"));
  EXPECT_THAT(run("collc check old"), ExitsSaying(0, "allreduce on 4 ranks"));

  write("notes/rank-7.xml", "<results/>");
  expect_refusal("collc compile allgather/ring --ranks 2 -o notes/", "notes/rank-7.xml would be lost");
  ASSERT_THAT(run("collc compile allreduce/ring --ranks 4 -o new/rank-1.xml"), Exits(0));
  expect_refusal("collc compile allgather/ring --ranks 2 -o new/", "new/rank-1.xml would be lost");
}

TEST_F(Outputs, TuningKeepsOtherCollectivesAndSizes) {
  const std::string tune = "collsim tune --ranks 8 -o tuned/ --json --collective ";
  const nlohmann::json gathers = run(tune + "allgather -e 4K").json()["choices"];
  const nlohmann::json large = run(tune + "allreduce --size 16M").json()["choices"];
  const nlohmann::json small = run(tune + "allreduce --size 64").json()["choices"];
  ASSERT_NE(small[0]["algorithm"], large[0]["algorithm"]);
  const std::vector<TuningTable::Choice> rows = table("tuned/table-8.toml").choices;
  ASSERT_EQ(rows.size(), 2 + gathers.size());
  EXPECT_EQ(rows[0].algorithm, small[0]["algorithm"].get<std::string>());
  EXPECT_EQ(rows[1].algorithm, large[0]["algorithm"].get<std::string>());
  EXPECT_EQ(rows[2].algorithm, gathers[0]["algorithm"].get<std::string>());
}

TEST_F(Outputs, TuningsThatRunTogetherAllKeepTheirRows) {
  ASSERT_THAT(run("for kind in gather scatter scan exscan; do collsim tune --ranks 3 --size 1K --collective "
                  "$kind -o tuned/ & done; wait"),
              Exits(0));
  EXPECT_EQ(table("tuned/table-3.toml").choices.size(), 4);
}

TEST_F(Outputs, TuningKeepsAScheduleOfTheSameName) {
  const auto tune = [&](int ranks) {
    return run("n=" + std::to_string(ranks) +
               "; collc synth broadcast --ranks $n -o mine.xml >&2; collsim tune mine.xml --ranks $n "
               "--collective broadcast -o tuned/");
  };
  ASSERT_THAT(tune(6), ExitsSaying(0, "algorithms/mine/schedule.xml"));
  const std::string first = read("tuned/algorithms/mine/schedule.xml");
  for (int again = 0; again < 2; ++again)
    EXPECT_THAT(tune(7), ExitsSaying(0, "algorithms/mine-2/schedule.xml"));
  EXPECT_EQ(read("tuned/algorithms/mine/schedule.xml"), first);
  EXPECT_EQ(run("ls tuned/algorithms").out, "mine\nmine-2\n");
  EXPECT_THAT(run("COLLC_SCHEDULES=tuned collc plan broadcast --ranks 7 --size 64M"),
              ExitsSaying(0, "mine-2"));
}

TEST_F(Outputs, TuningKeepsAProgramOfTheSameName) {
  const std::string first = "algorithm broadcast { send 0 from root to world }";
  const std::string tune = "collsim tune --ranks 3 --collective broadcast --size 8 -o tuned/ ";
  write("star.coll", first);
  ASSERT_THAT(run(tune + "star.coll"), Exits(0));
  write("star.coll", "algorithm broadcast { send 0 along world }");
  ASSERT_THAT(run(tune + "star.coll"), Exits(0));
  ASSERT_THAT(run(tune + "tuned/algorithms/star/star.coll"), Exits(0));
  EXPECT_EQ(read("tuned/algorithms/star/star.coll"), first);
  EXPECT_EQ(read("tuned/algorithms/star-2/star.coll"), read("star.coll"));
}

TEST_F(Outputs, TuningLeavesATableThatItCannotRead) {
  write("tuned/table-4.toml", "format = 1\nranks = 4\n[[choice]]\ncollective = 'allredcue'\n");
  expect_refusal("collsim tune --ranks 4 -o tuned/", "table-4.toml:4");
}

}  // namespace
}  // namespace collc::test
