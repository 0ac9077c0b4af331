#include <future>

#include "collc/bootstrap.h"
#include "runtime/core/job_name.h"
#include "tests/support/process.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;
using Directory = InDirectory;
using namespace std::chrono_literals;

std::string bytes_of(int rank, int round) { return std::string(rank * round, '\0') + std::to_string(round); }

TEST_F(Directory, ServesJobAfterJobWhateverTheLastOneLeft) {
  // What a killed job leaves.
  auto killed = std::async(std::launch::async, [&] {
    error_of<TimeoutError>([&] { DirectoryBootstrap(0, 2, path("d"), 300ms).allgather(""); });
  });
  const std::string copy = "until cp -a d/*-rank-0 . 2>/dev/null; do sleep 0.01; done";
  ASSERT_THAT(run(copy), Exits(0));
  killed.get();
  ASSERT_THAT(run("mv *-rank-0 d/"), Exits(0));
  int first_round = 0;
  for (const int size : {3, 3, 5, 1, 2}) {
    std::vector<std::future<void>> ranks;
    for (int rank = size - 1; rank >= 0; --rank) {
      ranks.push_back(std::async(std::launch::async, [=, this] {
        for (int round = first_round; round < first_round + 5; ++round) {
          const std::vector<std::string> all =
              DirectoryBootstrap(rank, size, path("d"), 30s).allgather(bytes_of(rank, round));
          ASSERT_EQ(all.size(), size);
          for (int other = 0; other < size; ++other) EXPECT_EQ(all[other], bytes_of(other, round));
        }
      }));
    }
    for (std::future<void>& rank : ranks) rank.get();
    first_round += 5;
    EXPECT_TRUE(std::filesystem::is_empty(path("d")));
  }
}

TEST_F(Directory, KeepsJobsWithDifferentNamesApart) {
  std::vector<std::future<void>> ranks;
  for (const int rank : {0, 1, 2}) {
    for (const std::string job : {"one", "two"}) {
      ranks.push_back(std::async(std::launch::async, [=, this] {
        DirectoryBootstrap bootstrap(rank, 3, path("d"), 30s, job);
        for (int round = 0; round < 3; ++round) EXPECT_EQ(bootstrap.allgather(job), std::vector(3, job));
      }));
    }
  }
}

TEST_F(Directory, FailsBothProcessesThatClaimARank) {
  for (const std::vector<int>& claims : {std::vector{0, 0}, {1, 1}, {0, 1, 1}, {0, 0, 1, 1}}) {
    std::vector<std::future<std::string>> errors;
    errors.reserve(claims.size());
    for (const int rank : claims) {
      errors.push_back(std::async(std::launch::async, [=, this] {
        return error_of([&] { DirectoryBootstrap(rank, 2, path("d"), 5s).allgather(""); });
      }));
    }
    for (std::size_t i = 0; i < claims.size(); ++i) {
      const bool is_rival = std::ranges::count(claims, claims[i]) > 1;
      EXPECT_THAT(errors[i].get(), HasSubstr(is_rival ? "two processes claim rank" : " in /"));
    }
    EXPECT_TRUE(std::filesystem::is_empty(path("d")));
  }
}

TEST_F(Directory, HasFilesForTheirOwnerAlone) {
  const auto waiting = std::async(std::launch::async, [&] {
    error_of<TimeoutError>([&] { DirectoryBootstrap(0, 2, path("d"), 1s).allgather("secret"); });
  });
  EXPECT_EQ(run("until stat -c %a d/*-rank-0 2>/dev/null; do sleep 0.01; done").out, "600\n");
  waiting.wait();
}

TEST(JobName, IsTheLaunchersOnlyIfThatStartedAllRanks) {
  for (const auto& [name, value] :
       {std::pair("SLURM_STEP_NUM_TASKS", "4"), {"SLURM_JOB_ID", "17"}, {"SLURM_STEP_ID", "2"}})
    setenv(name, value, 1);
  EXPECT_THAT(job_name_from_environment(4), ::testing::EndsWith("17/2"));
  EXPECT_EQ(job_name_from_environment(8), "");
  setenv("COLLC_JOB", "mine", 1);
  EXPECT_EQ(job_name_from_environment(4), "mine");
  for (const char* name : {"SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID", "COLLC_JOB"})
    unsetenv(name);
}

TEST_F(Directory, NamesWhatIsWrong) {
  EXPECT_THAT(error_of<TimeoutError>([&] { DirectoryBootstrap(0, 3, path("d"), 50ms).allgather(""); }),
              HasSubstr("waits for ranks 1 and 2 in "));
  EXPECT_THAT(error_of<UsageError>([&] { DirectoryBootstrap(3, 3, path("d")); }),
              HasSubstr("there is no rank 3 among 3 ranks"));
  EXPECT_THAT(error_of<UsageError>([&] { DirectoryBootstrap(0, 1, write("file", "")); }), HasSubstr("file"));
  auto other = std::async(std::launch::async, [&] {
    return error_of<MismatchError>([&] { DirectoryBootstrap(1, 4, path("d"), 30s).allgather(""); });
  });
  EXPECT_THAT(error_of<MismatchError>([&] { DirectoryBootstrap(0, 2, path("d"), 30s).allgather(""); }),
              HasSubstr("rank 0 has 2, but rank 1 has 4"));
  EXPECT_THAT(other.get(), HasSubstr("disagree on their number"));
}

}  // namespace
}  // namespace collc::test
