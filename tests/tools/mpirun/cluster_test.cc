// The networks that tools/cluster builds.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::Lt;

/// The last host times an echo from the first, and then sends it a stream. The best times count.
constexpr std::string_view kProbe = R"(import glob, json, os, socket, subprocess, time
rank, ranks = (int(os.environ["OMPI_COMM_WORLD_" + name]) for name in ("RANK", "SIZE"))
size = 2_000_000
if rank == 0:
    peer, _ = socket.create_server(("", 7000)).accept()
    for _ in range(10):
        peer.send(peer.recv(1))
    for _ in range(4):
        peer.recv(size, socket.MSG_WAITALL)
        peer.send(b".")
elif rank == ranks - 1:
    while (peer := socket.socket()).connect_ex(("h1", 7000)):
        time.sleep(0.05)
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def seconds_for(data):
        start = time.monotonic()
        peer.sendall(data)
        assert peer.recv(1)
        return time.monotonic() - start

    echo = min(seconds_for(b".") for _ in range(10))
    rate = size * 8e-6 / min(seconds_for(bytes(size)) for _ in range(4))
    ip = "nsenter --mount --target 1 ip -json -stats".split()
    used = {
        int(device["ifname"][4:])
        for router in map(os.path.basename, glob.glob("/run/netns/*"))
        for device in json.loads(subprocess.check_output([*ip, "-n", router, "link"]))
        if device["ifname"].startswith("link") and device["stats64"]["tx"]["bytes"] >= size
    }
    print(json.dumps({"echo_ms": echo * 1e3, "mbit": rate, "links": sorted(used)}))
)";

class WiredCluster : public OnCluster {
 protected:
  struct Probe {
    double echo_ms;
    double mbit;
    std::vector<int> links;  ///< that carried the stream, from 1
  };

  Probe probe(std::string_view variables, int hosts) const {
    write("probe.py", kProbe);
    const Outcome outcome = run(fmt::format("{} cluster {} 1 python3 probe.py", variables, hosts), 60);
    EXPECT_THAT(outcome, Exits(0));
    const nlohmann::json json = outcome.json();
    return {json["echo_ms"], json["mbit"], json["links"]};
  }
};

/// Headers take 66 bytes of a frame's 1,514. The room below that is for a busy machine.
auto is_goodput_of(double mbit) { return AllOf(Gt(0.7 * mbit), Lt(0.97 * mbit)); }

TEST_F(WiredCluster, LimitsEachHostsLinkToTheSwitch) {
  EXPECT_THAT(probe("RATE=80mbit", 3).mbit, is_goodput_of(80));
}

TEST_F(WiredCluster, ForwardsThroughHostsAndSwitchesAtTheSlowestLinksRate) {
  const Probe found = probe("RATE=40mbit LINKS='h1-h2:200mbit h2-left left-right:1gbit right-h3:200mbit'", 3);
  EXPECT_THAT(found.links, ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(found.mbit, is_goodput_of(40));
}

TEST_F(WiredCluster, TakesTheFewestHopsAndThenTheFirstLinks) {
  EXPECT_THAT(probe("LINKS='h1-s s-h2 h1-h2:200mbit'", 2).links, ElementsAre(3));
  EXPECT_THAT(probe("LINKS='h1-b h1-a a-h2 b-h2 b-h2'", 2).links, ElementsAre(1, 4));
}

TEST_F(WiredCluster, DelaysEveryLinkEachWay) {
  EXPECT_THAT(probe("DELAY=5", 2).echo_ms, AllOf(Gt(4 * 5), Lt(5 * 5)));
  const Probe found = probe("DELAY=2.5 LINKS='h1-a:50mbit a-b b-h2'", 2);
  EXPECT_THAT(found.echo_ms, AllOf(Gt(6 * 2.5), Lt(8 * 2.5)));
  EXPECT_THAT(found.mbit, is_goodput_of(50));
}

TEST_F(WiredCluster, BuildsWhatCollsimReadsInANetworkFile) {
  write("my network", R"({"hosts": 3, "nodes": ["h2", "b 'c'", "idle"], "links": [
    {"between": ["h2", "idle"], "bandwidth": 400, "latency_us": 1},
    {"between": ["idle", "$top-1"], "bandwidth": null, "latency_us": 3000},
    {"between": ["$top-1", "b 'c'"], "bandwidth": 0.00625, "latency_us": 0}]})");
  std::filesystem::permissions(write("reader", "#!/bin/sh\ncat \"$2\"\n"), std::filesystem::perms::owner_all);
  const std::string variables = "COLLSIM=./reader NETWORK='my network'";
  const Probe found = probe(variables, 2);
  EXPECT_THAT(found.links, ElementsAre(1, 2, 3));
  EXPECT_THAT(found.echo_ms, AllOf(Gt(2 * 3), Lt(4 * 3)));
  EXPECT_THAT(found.mbit, is_goodput_of(50));
  EXPECT_THAT(run(variables + " cluster 4 1 true", 30), ExitsSaying(2, "too few nodes for 4 hosts"));
}

TEST_F(WiredCluster, BuildsATopologyOfOurs) {
  write("line.toml",
        "format = 1\ntopology = 'mesh'\nmesh.dimensions = [3]\nnetwork = {latency = '1us', bandwidth = "
        "'50Mbit'}");
  EXPECT_THAT(probe("COLLSIM=collsim NETWORK=line.toml", 3).mbit, is_goodput_of(50));
}

TEST_F(WiredCluster, GrowsANetworkThatHasNoFixedSize) {
  write("flat.toml", "format = 1\ntopology = 'flat'\nnetwork = {latency = '1us', bandwidth = '50Mbit'}");
  EXPECT_THAT(probe("COLLSIM=collsim NETWORK=flat.toml", 3).mbit, is_goodput_of(50));
}

TEST_F(WiredCluster, RunsACollective) {
  EXPECT_THAT(
      run("DELAY=0.5 LINKS='h1-h2 h2-s1 s1-h3' cluster 3 2 collrun allreduce --size 1M -n 1 -w 0", 60),
      Exits(0));
}

TEST_F(WiredCluster, ExplainsMistakes) {
  for (const auto& [variables, message] : {std::pair{"LINKS=h1", "'h1' is not a link"},
                                           {"LINKS=h1-h2:fast", "LINKS: 'fast' is not a rate"},
                                           {"LINKS='h1-s1 h2-s2'", "no route from 'h2' to 'h1'"},
                                           {"LINKS='h1-h2 h1-h1'", "to itself"},
                                           {"RATE=500", "RATE: '500' is not a rate"},
                                           {"RATE=1bit", "slower than 8kbit"},
                                           {"DELAY=-1", "not a number of milliseconds"},
                                           {"DELAY=99999", "over 10 s"},
                                           {"NETWORK=x LINKS=h1-h2", "unset LINKS"},
                                           {"NETWORK=x COLLSIM=./absent", "cannot run ./absent"},
                                           {"NETWORK=x COLLSIM=false", "no list of links for 'x'"}}) {
    EXPECT_THAT(run(fmt::format("{} cluster 2 1 true", variables), 30), ExitsSaying(2, message));
  }
  EXPECT_THAT(run("cluster 255 1 true", 30), ExitsSaying(2, "up to 254 hosts"));
}

}  // namespace
}  // namespace collc::test
