#include "collc/offload.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "tests/runtime/offload_server.h"
#include "tests/support/timer_signals.h"

namespace collc::test {
namespace {

using offload::Header;
using ::testing::Each;
using ::testing::HasSubstr;

TEST_F(Offload, RunsAnyCollectiveTypeAndCount) {
  serve();
  for (std::string collective : form_names()) {
    if (collective.ends_with('v')) collective += " --counts skewed";
    for (const char* rest :
         {"--count 0", "--count 3 -d int8 -o max", "--count 300001 -d bfloat16 -n 2 -r 1"}) {
      const std::string submit = fmt::format(
          "collrun submit --token-file token --collective {} {} --json --connect 127.0.0.1:", collective,
          rest);
      const Outcome outcome = run(fmt::format("{0}{1} >other & {0}{2}; wait $!", submit, port_, port_ + 1));
      ASSERT_THAT(outcome, Exits(0));
      EXPECT_EQ(outcome.json()["wrong"], 0);
    }
  }
}

TEST_F(Offload, StatesItsLimits) {
  serve("--max-request 1M --max-queue 2 --max-connections 1");
  EXPECT_THAT(reason_when([] {}, 1 << 20),
              HasSubstr("allreduce of 1048576 float (sum) is larger than the server's limit of 1 MiB"));
  std::this_thread::sleep_for(std::chrono::milliseconds(400));
  std::array<OffloadClient, 2> clients{connect(0), connect(1)};
  EXPECT_THAT(error_of<RunError>([&] { connect(0); }), HasSubstr("its limit of 1 connection"));

  std::vector<std::vector<int>> data(6, {1});
  std::vector<Ticket> tickets;
  tickets.reserve(3);
  for (int i = 0; i < 3; ++i) tickets.push_back(clients[0].submit("allreduce", data[i], data[i]));
  EXPECT_THAT(error_of<RunError>([&] { tickets[2].wait(); }), HasSubstr("queue has its limit of 2 requests"));
  for (int i = 3; i < 5; ++i) clients[1].submit("allreduce", data[i], data[i]).wait();
  EXPECT_THAT(error_of<RunError>([&] { clients[1].submit("allreduce", data[5], data[5]).wait(); }),
              HasSubstr("on rank 0: the server's queue"));
  expect_service(clients);
}

TEST_F(Offload, NamesATakenPort) {
  serve();
  EXPECT_THAT(run(fmt::format("mpirun -n 1 collrun serve --listen {} --token-file token", port_ + 1)),
              ExitsSaying(2, fmt::format("cannot listen on 127.0.0.1:{}: the port is taken", port_ + 1)));
}

TEST_F(Offload, FailsARequestForEveryoneAndServesTheNext) {
  serve("--request-timeout 1");
  const auto welcomed = [&] {
    auto client = std::make_unique<RawClient>(port_ + 1);
    client->say({.kind = Header::Kind::hello}, "");
    return client;
  };
  EXPECT_THAT(reason_when([&] { welcomed(); }), HasSubstr("on rank 1: its client vanished"));
  expect_service();
  EXPECT_THAT(reason_when([&] { welcomed()->say({.magic = 7}, "?"); }),
              HasSubstr("on rank 1: its client sent garbage"));
  expect_service();
  EXPECT_THAT(reason_when([] {}), HasSubstr("nothing complete came from the client of rank 1 within 1 s"));
  expect_service();
  const std::unique_ptr<RawClient> stalling = welcomed();
  EXPECT_THAT(reason_when(
                  [&] {
                    stalling->post({.kind = Header::Kind::request, .args = {.count = 8 << 20}},
                                   std::string(32 << 20, 0));
                  },
                  8 << 20),
              HasSubstr("nothing complete came"));
  expect_service();

  std::array<OffloadClient, 2> clients{connect(0), connect(1)};
  std::vector<float> five(5);
  std::vector<float> six(6);
  Ticket ticket = clients[0].submit("allreduce", five, five);
  const std::string reason =
      "the clients disagree: rank 0 has allreduce of 5 float (sum), but rank 1 has allreduce of 6 float "
      "(sum)";
  EXPECT_THAT(error_of<RunError>([&] { clients[1].submit("allreduce", six, six).wait(); }),
              HasSubstr(reason));
  EXPECT_THAT(error_of<RunError>([&] { ticket.wait(); }), HasSubstr(reason));
  EXPECT_THROW(ticket.test(), RunError) << "a ticket keeps its failure";
  expect_service(clients);
}

TEST_F(Offload, NeverMixesTwoJobs) {
  serve();
  std::vector<float> data(1000);
  EXPECT_THAT(
      reason_when([&] { static_cast<void>(connect(1, 30, "other").submit("allreduce", data, data)); }),
      HasSubstr("the clients of ranks 0 and 1 belong to different jobs"));
  expect_service();
}

TEST_F(Offload, KeepsApartJobsThatOnlyTheirLaunchersName) {
  serve();
  const std::string submit =
      fmt::format("collrun submit --connect {} --token-file token --count 5 --rank", port_);
  EXPECT_THAT(run(fmt::format("SLURM_JOB_ID=1 {0} 0 & SLURM_JOB_ID=2 {0} 1 || wait $!", submit)),
              ExitsSaying(3, "belong to different jobs"));
  EXPECT_THAT(run(fmt::format("mpirun -n 1 {0} 0 : -n 1 {0} 1", submit)), Exits(0));
  EXPECT_THAT(run(fmt::format("export TORCHELASTIC_RUN_ID=a; PMIX_NAMESPACE=1 {0} 0 & "
                              "PMIX_NAMESPACE=2 {0} 1 && wait $!",
                              submit)),
              Exits(0));
}

TEST_F(Offload, ARankThatIsClaimedTwiceFailsBothClients) {
  serve();
  std::vector<float> data(1000);
  OffloadClient rival = connect(0);
  EXPECT_THAT(reason_when([] {}), HasSubstr("claim the same rank"));
  EXPECT_THAT(error_of<RunError>([&] { rival.submit("allreduce", data, data).wait(); }),
              HasSubstr("claim the same rank"));
  run("until grep -q 'same rank' log; do sleep 0.02; done", 20);
  expect_service();
}

TEST_F(Offload, TheEndOfOneJobsIdleClientFailsNoOtherJob) {
  serve();
  std::array<OffloadClient, 2> clients{connect(0, 30, "staying"), connect(1, 30, "staying")};
  for (int round = 0; round < 2; ++round) {
    RawClient(port_ + 1).say({.kind = Header::Kind::hello, .args = {.job = 7}}, "");
    run(fmt::format("until [ $(grep -c vanished log) -gt {} ]; do sleep 0.02; done", round), 20);
    expect_service(clients);
  }
}

TEST_F(Offload, RefusesALongRequestBeforeItsDataMovesWhateverTheClientsSettings) {
  serve("--max-request 1M");
  const auto peak_kib = [&] {
    return std::stoi(run("awk '/VmHWM/ {print $2}' /proc/$(cat pid0)/status").out);
  };
  const int before = peak_kib();
  EXPECT_THAT(
      run(fmt::format("UCX_RNDV_THRESH=inf collrun submit --connect {} --token-file token --count 50000000",
                      port_)),
      ExitsSaying(3, "larger than the server's limit"));
  EXPECT_LT(peak_kib() - before, 64 << 10);
}

TEST_F(Offload, WorksUnderATimerSignal) {
  serve();
  const TimerSignals signals;
  expect_service();
}

TEST_F(Offload, UnevenCountsThatDisagreeFailOnlyTheirRequest) {
  serve();
  std::array<OffloadClient, 2> clients{connect(0), connect(1)};
  std::vector<int> input{1, 2, 3};
  std::vector<int> first(4);
  std::vector<int> second(4);
  const std::array<std::size_t, 2> sent{1, 2};
  const auto exchange = [&](std::size_t expected) {
    Ticket ticket =
        clients[0].submit("alltoallv", input, sent, first, std::array<std::size_t, 2>{1, expected});
    clients[1].submit("alltoallv", input, sent, second, std::array<std::size_t, 2>{2, 2}).wait();
    ticket.wait();
  };
  EXPECT_THAT(error_of<RunError>([&] { exchange(2); }), HasSubstr("disagree on the count of a block"));
  exchange(1);
  EXPECT_EQ(first, (std::vector{1, 1, 0, 0}));
  EXPECT_EQ(second, (std::vector{2, 3, 2, 3}));
}

TEST_F(Offload, TakesRequestsThatOvertakeEachOther) {
  serve();
  RawClient raw(port_ + 1);
  raw.say({.kind = Header::Kind::hello}, "");
  const offload::RequestArgs one_byte{.type = DataType::uint8, .count = 1};
  raw.post({.kind = Header::Kind::request, .number = 1, .args = one_byte}, "b");
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  raw.post({.kind = Header::Kind::request, .number = 0, .args = one_byte}, "a");
  OffloadClient client = connect(0);
  for (const char expected : {'a', 'b'}) {
    std::array<std::uint8_t, 1> data{};
    client.submit("allreduce", data, data).wait();
    EXPECT_EQ(data[0], expected);
  }
}

TEST_F(Offload, DropsAClientThatCollectsNoResults) {
  serve("--request-timeout 1 --max-queue 1");
  RawClient raw(port_ + 1);
  raw.say({.kind = Header::Kind::hello}, "");
  std::vector<float> data(8 << 20);
  raw.post({.kind = Header::Kind::request,
            .args = {.collective = CollectiveKind::broadcast, .count = data.size()}},
           "");
  connect(0).submit("broadcast", data, data).wait();
  std::this_thread::sleep_for(std::chrono::seconds(2));
  expect_service();
}

TEST_F(Offload, StopsCleanlyOnSigterm) {
  serve();
  expect_service();
  EXPECT_THAT(reason_when([&] { run("kill -TERM $(cat pid1)"); }),
              HasSubstr("closed the connection: it is stopping"));
  run("until [ -s code ]; do sleep 0.02; done", 20);
  EXPECT_EQ(read("code"), "0\n");
  EXPECT_THAT(read("log"), HasSubstr("stopped after serving 1 request"));
  EXPECT_THAT(error_of<PeerLostError>([&] { connect(0); }), HasSubstr("cannot connect to 127.0.0.1:"));
}

TEST_F(Offload, AClientNoticesASilentOrLostServer) {
  serve();
  OffloadClient impatient = connect(1, 1);
  std::vector<int> data(1);
  run("kill -STOP $(cat pid1)");
  EXPECT_THAT(error_of<TimeoutError>([&] { impatient.submit("allreduce", data, data).wait(); }),
              HasSubstr("has not answered for 1 s"));
  EXPECT_THAT(reason_when([&] { run("kill -KILL $(cat pid0 pid1)"); }), HasSubstr("lost the server at"));
}

using OffloadOnHosts = OnCluster;

TEST_F(OffloadOnHosts, AnswersAThousandRequestsInFlatMemory) {
  write("token", "secret");
  write("rank", R"sh(#!/bin/bash
rank=$OMPI_COMM_WORLD_RANK
collrun serve --listen "$(hostname):7000" --token-file token 2>"log$rank" &
until grep -qs listening log0; do sleep 0.05; done
submit() { collrun submit --connect "$(hostname):7000" --rank "$rank" --token-file token --count "$1" -n "$2" >/dev/null || exit 1; }
resident() { sleep 0.3; awk '/VmRSS/ {print $2}' "/proc/$!/status"; }
submit 33554432 1
submit 1000000 19
before=$(resident)
submit 2 500
submit 1000 400
submit 100000 70
submit 4000000 9
submit 33554432 1
echo "grew by $((($(resident) - before) / 1024)) MiB" >"growth$rank"
until [ -s growth0 ] && [ -s growth1 ] && [ -s growth2 ] && [ -s growth3 ]; do sleep 0.05; done
kill $! 2>/dev/null
wait $!
)sh");
  ASSERT_THAT(run("ASAN_OPTIONS=quarantine_size_mb=1 cluster 2 2 bash rank", 600),
              ExitsSaying(0, "stopped after serving 1,000 requests; 0 failed"));
  for (int rank = 0; rank < 4; ++rank)
    EXPECT_LT(std::stoi(read(fmt::format("growth{}", rank)).substr(8)), 32);
}

}  // namespace
}  // namespace collc::test
