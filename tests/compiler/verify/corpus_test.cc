#include "tests/support/corpus.h"

#include "compiler/export/gpu_steps.h"
#include "compiler/xml/xml_reader.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

class Corpus : public ::testing::Test {
 protected:
  void SetUp() override {
    if (samples_.empty()) GTEST_SKIP() << kNoCorpus;
  }

  std::vector<Sample> samples_ = corpus();
};

TEST_F(Corpus, GetsEveryVerdict) {
  for (const auto& [path, verdict] : samples_) {
    try {
      const Report report = verify(read_schedule(path));
      EXPECT_EQ(name_of(report.verdict), verdict) << text_of(report);
    } catch (const MalformedError& error) {
      EXPECT_EQ(verdict, "malformed") << error.what();
    }
  }
}

TEST_F(Corpus, EveryRightScheduleReplaysRight) {
  for (const auto& [path, verdict] : samples_) {
    if (verdict != "ok") continue;
    const VerifiedSchedule verified = require_sound(read_schedule(path));
    const auto count = static_cast<std::size_t>(verified.schedule.collective().block_chunks()) * 19 + 1;
    for (const Placement placement : kPlacements)
      EXPECT_TRUE(replays_right(verified, {.count = count, .placement = placement})) << path;
  }
}

TEST_F(Corpus, NormalisingStepsKeepsEveryRightScheduleRight) {
  for (const auto& [path, verdict] : samples_) {
    if (verdict != "ok") continue;
    EXPECT_EQ(verify(normalise_steps(read_schedule(path), 2)).verdict, Verdict::ok) << path;
  }
}

}  // namespace
}  // namespace collc::test
