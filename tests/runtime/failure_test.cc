#include <fmt/core.h>
#include <unistd.h>

#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::ContainsRegex;

/// Runs collrun for good, and on rank 1 does `deed` to it a moment after the table has begun.
std::string victim_script(std::string_view deed) {
  return fmt::format(R"sh(#!/bin/bash
if [ "$OMPI_COMM_WORLD_RANK" = 0 ]; then exec collrun "$@" >table; fi
if [ "$OMPI_COMM_WORLD_RANK" != 1 ]; then exec collrun "$@"; fi
collrun "$@" &
until [ -s table ]; do sleep 0.05; done
sleep 0.7
{}
sleep 100
)sh",
                     deed);
}

constexpr std::string_view kEndless =
    "bash victim allreduce/ring --size 4M --in-place -w 100000000 --timeout 3";
/// Keeps mpirun from ending the job itself.
constexpr std::string_view kPatient = "--mca orte_allowed_exit_without_sync 1";

using Failure = InDirectory;
using FailureOnHosts = OnCluster;

TEST_F(Failure, AStoppedPeerIsNamedWithTheStepThatWaitsForIt) {
  write("victim", victim_script("kill -STOP $!"));
  const Outcome outcome = run(fmt::format("mpirun -n 3 {}", kEndless), 40);
  EXPECT_THAT(outcome, ExitsSaying(3, "rank 1 does not answer"));
  EXPECT_THAT(outcome.err,
              ContainsRegex("rank [02] tb 0 step [0-9] \\([a-z]+\\) waits for (a message from )?rank 1"));
  EXPECT_EQ(occurrences(outcome.err, "collrun: error"), 1) << outcome;
}

TEST_F(FailureOnHosts, AKilledPeerEndsTheRunAndLeavesNoSharedMemory) {
  // Each host has its own /dev/shm and SysV namespace, so whatever is there is this job's.
  write("victim", R"sh(#!/bin/bash
collrun "$@" >"table$OMPI_COMM_WORLD_RANK" &
until [ -s table0 ]; do sleep 0.05; done
if [ "$OMPI_COMM_WORLD_RANK" = 1 ]; then sleep 0.7; kill -KILL $!; sleep 100; fi
wait $!
code=$?
if [ "$OMPI_COMM_WORLD_RANK" != 0 ]; then sleep 100; fi
echo "left behind: $(ipcs -m | grep -c ^0x) $(ls /dev/shm | grep -vc vader)" >&2
exit $code
)sh");
  const Outcome outcome = run(fmt::format("cluster 2 2 {} {}", kPatient, kEndless), 40);
  EXPECT_THAT(outcome, ExitsSaying(3, "left behind: 0 0"));
  EXPECT_THAT(outcome.err, ContainsRegex("lost rank 1|rank 1 does not answer"));
}

TEST_F(FailureOnHosts, ACutOffPeerEndsTheRun) {
  // Only the collective's own traffic is cut, since mpirun could not end the job over a dead link.
  write(
      "victim",
      victim_script(
          R"sh(for port in $(ss -tnpH | grep "pid=$!," | awk '$4 ~ /^10\./ {sub(".*:", "", $4); print $4}' | sort -u); do
  ip rule add sport "$port" blackhole
done)sh"));
  const Outcome outcome = run(fmt::format("cluster 3 1 {}", kEndless), 40);
  EXPECT_THAT(outcome, Exits(3));
  EXPECT_THAT(outcome.err, ContainsRegex("rank [01] does not answer|lost rank [01]"));
  EXPECT_THAT(outcome.err, ContainsRegex("tb 0 .*waits for"));
}

/// FIRST_SEED and SEEDS choose the trials.
constexpr std::string_view kTrials = R"sh(sh -c 'loss_trials ${FIRST_SEED:-1} ${SEEDS:-5} || exit; sleep 1
  [ "$OMPI_COMM_WORLD_LOCAL_RANK" != 0 ] || echo "segments left: $(ipcs -m | grep -c ^0x)"')sh";

TEST_F(FailureOnHosts, EverySurvivorNamesAKilledOrStoppedRankAndTheyGoOn) {
  for (const auto& [hosts, ranks] : {std::pair(1, 8), std::pair(4, 2)}) {
    const Outcome outcome =
        run(fmt::format("cd $(mktemp -d -p .); cluster {} {} {}", hosts, ranks, kTrials), 400);
    EXPECT_THAT(outcome, ExitsSaying(0, "named after"));
    EXPECT_EQ(occurrences(outcome.out, "segments left: 0"), hosts);
  }
  EXPECT_EQ(run("find . -path '*/meeting/*'").out, "");
}

TEST_F(Failure, OnlyItsOwnerCanAskAJobWhoWaits) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  write("ask.py", R"(import os, socket, sys
name = next(word for word in open("/proc/net/unix").read().split() if word.startswith("@collc/") and word.endswith("/" + sys.argv[1]))
os.setuid(int(sys.argv[2]))
with socket.socket(socket.AF_UNIX) as asker:
    asker.connect("\0" + name[1:])
    print(asker.recv(7))
)");
  const Outcome outcome = run(R"(
RANK=0 RANKS=2 scenario wait-for-go & first=$!
RANK=1 RANKS=2 scenario wait-for-go &
until collc waits --pid $first >/dev/null 2>&1; do sleep 0.1; done
python3 ask.py $first 0; python3 ask.py $first 65534; touch go; wait)");
  EXPECT_EQ(outcome.out, "b'a job o'\nb''\n") << outcome;
  EXPECT_THAT(run("collc waits --pid $$"), ExitsSaying(2, "is no rank of a job of yours"));
}

TEST_F(Failure, RanksWithDifferentSchedulesOrCountsGetOneError) {
  const Outcome schedules = run("mpirun -n 1 collrun allreduce/ring : -n 2 collrun allreduce/tree", 40);
  EXPECT_THAT(schedules, Exits(3));
  EXPECT_EQ(occurrences(schedules.err, "ranks disagree on the schedule: rank 0 has \"allreduce/ring\""), 1)
      << schedules;
  EXPECT_THAT(run("mpirun -n 1 collrun allreduce/ring --count 7 : -n 1 collrun allreduce/ring --count 8", 40),
              ExitsSaying(3, "--count 8"));
}

}  // namespace
}  // namespace collc::test
