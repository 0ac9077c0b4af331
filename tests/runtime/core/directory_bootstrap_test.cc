#include <future>

#include "collc/bootstrap.h"
#include "tests/support/process.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;
using Directory = InDirectory;
using namespace std::chrono_literals;

std::string bytes_of(int rank, int round) { return std::string(rank * round, '\0') + std::to_string(round); }

TEST_F(Directory, ServesJobAfterJobWhateverTheLastOneLeft) {
  write("d/collc-rank-0", "none of ours");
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
  }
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
