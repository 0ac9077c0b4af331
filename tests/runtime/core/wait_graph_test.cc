#include "runtime/core/wait_graph.h"

#include <gmock/gmock.h>

namespace collc {
namespace {

using State = Standing::State;

class Waits : public ::testing::Test {
 protected:
  /// A rank is its own process id.
  void add(int rank, State state, std::string doing, const std::vector<int>& awaited = {}) {
    Standing standing{state, std::move(doing), 3};
    for (const int other : awaited) standing.awaited[other] = {other};
    graph_.nodes[rank] = {rank, "(here)", standing};
  }
  std::string explain(int rank) const { return graph_.explain(graph_.chain_from(rank)); }

  WaitGraph graph_;
};

TEST_F(Waits, TheChainLeadsThroughOtherCallsToTheLikeliestCause) {
  add(0, State::waiting, "call A", {1, 5});
  add(1, State::waiting, "call A", {0, 2});
  add(2, State::waiting, "call A", {3});
  add(3, State::waiting, "call B", {4});
  add(4, State::silent, "last began call B");
  add(5, State::busy, "call C");
  EXPECT_EQ(explain(0),
            "rank 4 does not answer (here)\n"
            "  rank 0 waits, through ranks 1 and 2, for rank 3 in call A\n"
            "  rank 3 waits for rank 4 in call B\n"
            "  rank 4 last began call B");
}

TEST_F(Waits, ADeadlockHasNoCulprit) {
  add(0, State::waiting, "call A", {1});
  add(1, State::waiting, "call B", {2});
  add(2, State::waiting, "call C", {1});
  add(3, State::away, "has made no call yet");
  EXPECT_FALSE(graph_.ends_at_culprit(graph_.chain_from(0)));
  EXPECT_THAT(explain(0), ::testing::StartsWith("ranks 1 and 2 wait for each other"));
  EXPECT_THAT(graph_.report(), ::testing::StartsWith("ranks 1 and 2 wait for each other"));
  EXPECT_THAT(graph_.report(), ::testing::EndsWith("in no call, and not waited for: rank 3\n"));
}

TEST_F(Waits, TheReportOfThousandsIsShortAndLeadsWithTheCause) {
  for (int rank = 0; rank < 5000; ++rank) add(rank, State::waiting, "call A", {rank + 1});
  add(5000, State::away, "last finished call Z");
  const std::string report = graph_.report();
  EXPECT_THAT(report,
              ::testing::StartsWith("rank 5000 is in no call (here)\n  rank 5000 last finished call Z\n"
                                    "ranks 0 to 4999 have waited"));
  EXPECT_LT(std::ranges::count(report, '\n'), 25);
}

}  // namespace
}  // namespace collc
