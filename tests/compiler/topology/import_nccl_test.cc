#include "compiler/topology/layout.h"
#include "tests/compiler/topology/imported.h"

namespace collc::test::importing {
namespace {

/// A device on 16 lanes of 16 GT/s, which NCCL rates at 24 GB/s.
std::string pci(std::string_view bus_id, std::string_view code, std::string_view inside = "") {
  return fmt::format("<pci busid='{}' class='{}' link_speed='16.0 GT/s PCIe' link_width='16'>{}</pci>\n",
                     bus_id, code, inside);
}

std::string gpu(int rank, std::string_view attributes = "", std::string_view links = "") {
  return pci(fmt::format("0:{}:0.0", rank), "0x030200",
             fmt::format("<gpu rank='{}' {}>{}</gpu>", rank, attributes, links));
}

std::string nic(std::string_view bus_id, std::string_view attributes) {
  return pci(bus_id, "0x020700", fmt::format("<nic><net {}/></nic>", attributes));
}

std::string host(std::string_view devices) {
  return fmt::format("<system version='1'>\n<cpu numaid='0'>\n{}</cpu>\n</system>\n", devices);
}

TEST(ImportNccl, IsOneHostWithItsTreeAndAWayOut) {
  const Imported box =
      imported(host(pci("0:a:0.0", "0x060400", gpu(1) + nic("0:b:0.0", "speed='100000'")) + gpu(0)));
  EXPECT_THAT(box.nodes, ElementsAre("gpu0", "gpu1"));
  EXPECT_THAT(box.hosts, ElementsAre(box.nodes));
  EXPECT_THAT(box.outside, ElementsAre("network"));
  EXPECT_THAT(box.cables(), UnorderedElementsAre("cpu0 pci0 24GB/s 500ns", "cpu0 gpu0 24GB/s 500ns",
                                                 "gpu1 pci0 24GB/s 500ns", "nic0 pci0 24GB/s 500ns",
                                                 "network nic0 12.5GB/s 500ns"));
  EXPECT_THAT(box.notes, ElementsAre(HasSubstr("no NVLink"), HasSubstr("--latency")));
}

TEST(ImportNccl, TakesAllNvSwitchesAsOne) {
  const std::string links =
      "<nvlink target='0:c:0.0' count='4' tclass='0x068000'/><nvlink target='0:d:0.0' count='6' "
      "tclass='0x068000'/>";
  for (const auto& [sm, rate] : {std::pair{60, 180}, {80, 200}, {86, 120}, {90, 206}, {100, 401}}) {
    EXPECT_THAT(imported(host(gpu(0, fmt::format("sm='{}'", sm), links))).cables(),
                Contains(fmt::format("gpu0 nvswitch {}GB/s 250ns", rate)));
  }
}

TEST(ImportNccl, CountsALinkThatBothGpusListOnce) {
  for (const auto& [gcn, rate] : {std::pair{"906", 48}, {"910", 72}, {"gfx90a", 72}, {"gfx942", 96}}) {
    const auto amd = [gcn = gcn](int rank) {
      return gpu(rank, fmt::format("gcn='{}'", gcn),
                 fmt::format("<xgmi target='0:{}:0.0' count='2' tclass='0x038000'/>", 1 - rank));
    };
    EXPECT_THAT(imported(host(amd(0) + amd(1))).cables(),
                UnorderedElementsAre("cpu0 gpu0 24GB/s 500ns", "cpu0 gpu1 24GB/s 500ns",
                                     fmt::format("gpu0 gpu1 {}GB/s 250ns", rate)));
  }
}

TEST(ImportNccl, JoinsAGpuToItsCpuByC2c) {
  EXPECT_THAT(imported(host(gpu(0, "", "<c2c bw='40000' count='5'/>"))).cables(),
              Contains("cpu0 gpu0 200GB/s 250ns"));
}

TEST(ImportNccl, LeavesOutLinksToAbsentGpus) {
  const Imported box = imported(host(gpu(0, "", "<nvlink target='0:7:0.0' count='2' tclass='0x030200'/>")));
  EXPECT_THAT(box.cables(), ElementsAre("cpu0 gpu0 24GB/s 500ns"));
  EXPECT_THAT(box.notes, Contains(HasSubstr("lead to no other GPU")));
}

TEST(ImportNccl, RatesTheLinkBetweenCpusByTheirKind) {
  for (const auto& [kind, rate] : {std::pair{"vendor='AuthenticAMD'", 16},
                                   {"vendor='GenuineIntel' familyid='6' modelid='79'", 6},
                                   {"vendor='GenuineIntel' familyid='6' modelid='85'", 10},
                                   {"vendor='GenuineIntel' familyid='6' modelid='143'", 22},
                                   {"arch='ppc64'", 32}}) {
    const std::string xml =
        fmt::format("<system><cpu numaid='0' {0}>{1}</cpu><cpu numaid='1' {0}/></system>", kind, gpu(0));
    EXPECT_THAT(imported(xml).cables(), Contains(fmt::format("cpu0 cpu1 {}GB/s 500ns", rate)));
  }
}

TEST(ImportNccl, FlattensABroadcomSwitch) {
  const auto level = [](int bus, const std::string& inside) {
    return fmt::format(
        "<pci busid='1:{}:0.0' vendor='0x1000' device='0xc010' subsystem_vendor='0x1000' "
        "subsystem_device='0xa096' link_speed='8 GT/s' link_width='8'>{}</pci>",
        bus, inside);
  };
  EXPECT_THAT(imported(host(level(0, level(1, gpu(0))))).cables(),
              UnorderedElementsAre("cpu0 pci0 6GB/s 500ns", "gpu0 pci0 24GB/s 500ns"));
}

TEST(ImportNccl, PortsOfOneCardShareItsPcieLink) {
  const std::string ports =
      nic("0:b:0.0", "dev='0' speed='200000'") + nic("0:b:0.1", "dev='1' speed='100000' latency='3'");
  EXPECT_THAT(imported(host(gpu(0) + ports)).cables(),
              UnorderedElementsAre("cpu0 gpu0 24GB/s 500ns", "cpu0 nic0 24GB/s 500ns",
                                   "network nic0 25GB/s 500ns", "network nic0 12.5GB/s 1500ns"));
}

TEST(ImportNccl, CountsAVirtualPortOnce) {
  EXPECT_THAT(imported(host(gpu(0) + repeated("<nic><net dev='0' speed='-1'/></nic>", 2))).cables(),
              UnorderedElementsAre("cpu0 gpu0 24GB/s 500ns", "cpu0 nic0 5000GB/s 500ns",
                                   "network nic0 1.25GB/s 500ns"));
}

TEST(ImportNccl, OptionsAreTheNetworkBetweenHosts) {
  const Imported box = imported(host(gpu(0) + nic("0:b:0.0", "speed='400000' latency='5'")), both_options());
  EXPECT_THAT(box.cables(), UnorderedElementsAre("cpu0 gpu0 24GB/s 500ns", "cpu0 nic0 24GB/s 500ns",
                                                 "network nic0 10GB/s 1000ns"));
  EXPECT_THAT(box.notes, IsEmpty());
}

TEST(ImportNccl, AHostWithNoNicGetsOneFromTheOption) {
  const Imported closed = imported(host(gpu(0)));
  EXPECT_THAT(closed.outside, IsEmpty());
  EXPECT_THAT(closed.notes, ElementsAre(HasSubstr("--bandwidth adds one")));
  EXPECT_THAT(imported(host(gpu(0)), both_options()).cables(), Contains("network nic0 10GB/s 1000ns"));
}

TEST(ImportNccl, KnowsASkeletonsDevicesByClass) {
  const Imported box = imported(host(pci("0:a:0.0", "0x060400", pci("0:2:0.0", "0x030200")) +
                                     pci("0:1:0.0", "0x030200") + pci("0:3:0.0", "0x020700")));
  EXPECT_THAT(box.cables(), IsSupersetOf({"cpu0 gpu0 24GB/s 500ns", "gpu1 pci0 24GB/s 500ns",
                                          "network nic0 24GB/s 500ns"}));
  EXPECT_THAT(box.notes, ElementsAre(HasSubstr("no ranks"), HasSubstr("no NVLink"), HasSubstr("--bandwidth"),
                                     HasSubstr("--latency")));
}

TEST(ImportNccl, KeepsNicsThatHaveTheSameDev) {
  const std::string nics =
      nic("0:b:0.0", "name='eth0' dev='0' speed='8000'") + nic("0:c:0.0", "dev='0' speed='16000'") +
      nic("0:d:0.0", "dev='0' speed='24000'") +
      "<nic><net name='tap0' dev='0' speed='32000'/><net name='tap1' dev='0' speed='40000'/></nic>";
  EXPECT_THAT(
      imported(host(gpu(0) + nics)).cables(),
      IsSupersetOf({"network nic0 4GB/s 500ns", "network nic0 5GB/s 500ns", "network nic1 1GB/s 500ns",
                    "network nic2 2GB/s 500ns", "network nic3 3GB/s 500ns"}));
}

TEST(ImportNccl, RanksThatShareAGpuShareItsLinks) {
  const std::string link = "<nvlink target='fffffff:ffff:ff' count='2'/>";
  const Imported box = imported(
      host(pci("0:1:0.0", "0x030200", fmt::format("<gpu rank='0'>{0}</gpu><gpu rank='1'>{0}</gpu>", link))));
  EXPECT_THAT(box.nodes, ElementsAre("gpu0", "gpu1"));
  EXPECT_THAT(box.cables(), UnorderedElementsAre("cpu0 device0 24GB/s 500ns", "device0 nvswitch 40GB/s 250ns",
                                                 "device0 gpu0 5000GB/s 0ns", "device0 gpu1 5000GB/s 0ns"));
}

TEST(ImportNccl, ANicThatIsAlsoASwitchKeepsWhatIsBelowIt) {
  EXPECT_THAT(imported(host(pci("0:a:0.0", "0x020000", gpu(0)))).cables(),
              UnorderedElementsAre("cpu0 pci0 24GB/s 500ns", "gpu0 pci0 24GB/s 500ns"));
}

/// Two hosts that are alike down to their bus ids, with their ranks dealt in turn.
std::string nvlink_domain() {
  const auto tray = [](int first) {
    const auto device = [](std::string_view bus_id, int rank) {
      return pci(
          bus_id, "0x030200",
          fmt::format("<gpu rank='{}'><nvlink target='0:f:0.0' count='3' tclass='0x068000'/></gpu>", rank));
    };
    return fmt::format("<cpu host_hash='0xa{}' numaid='0'>{}</cpu>", first,
                       pci("0:a:0.0", "0x060400",
                           device("0:1:0.0", first) + device("0:2:0.0", first + 2) +
                               nic("0:b:0.0", "name='ib0' dev='0' speed='8000'")));
  };
  return "<system>" + tray(0) + tray(1) + "</system>";
}

TEST(ImportNccl, AnNvLinkDomainKeepsAllItsHosts) {
  const Imported domain = imported(nvlink_domain());
  EXPECT_THAT(domain.hosts, ElementsAre(Names{"gpu0", "gpu2"}, Names{"gpu1", "gpu3"}));
  EXPECT_THAT(domain.cables(),
              UnorderedElementsAre(
                  "pci0 tray0 cpu0 24GB/s 500ns", "gpu0 pci0 24GB/s 500ns", "gpu2 pci0 24GB/s 500ns",
                  "pci1 tray1 cpu0 24GB/s 500ns", "gpu1 pci1 24GB/s 500ns", "gpu3 pci1 24GB/s 500ns",
                  "gpu0 nvswitch 60GB/s 250ns", "gpu1 nvswitch 60GB/s 250ns", "gpu2 nvswitch 60GB/s 250ns",
                  "gpu3 nvswitch 60GB/s 250ns", "nic0 pci0 24GB/s 500ns", "nic1 pci1 24GB/s 500ns",
                  "network nic0 1GB/s 500ns", "network nic1 1GB/s 500ns"));
}

TEST(ImportNccl, AnNvLinkDomainIsRepeatedWhole) {
  Network network = import_network({"site", nvlink_domain()}, {}).value();
  network.hosts = 2;
  EXPECT_EQ(lay_out(network, 1).cables.size(), 14);
  network.hosts = 4;
  const Fabric fabric = lay_out(network, 1);
  EXPECT_THAT(fabric.host_of, ElementsAre(0, 1, 0, 1, 2, 3, 2, 3));
  EXPECT_THAT(fabric.names, IsSupersetOf({"domain 0 nvswitch", "domain 1 nvswitch", "network"}));
}

TEST(ImportNccl, RefusesADeviceThatItWouldMiss) {
  EXPECT_THAT(refusal(host(gpu(0) + "<gpu rank='1'/>")),
              HasSubstr("site:4: error: this <gpu> is out of place"));
  EXPECT_THAT(refusal(host(gpu(0) + pci("0:b:0.0", "0x020700", "<net speed='1'/>"))),
              HasSubstr("this <net>"));
  EXPECT_THAT(refusal("<system><cpu>" + gpu(0) + "</cpu>" + gpu(1) + "</system>"), HasSubstr("this <pci>"));
}

TEST(ImportNccl, RefusalsNameLineAndValue) {
  EXPECT_THAT(refusal(host(gpu(0) + gpu(0))), HasSubstr("site:4: error: two GPUs have rank 0"));
  EXPECT_THAT(refusal("$ cat topo.xml\n" + host(gpu(0) + nic("0:b:0.0", "speed='fast'"))),
              HasSubstr("site:5: error: speed in <net> is \"fast\""));
  EXPECT_THAT(refusal(host("<pci class='0x030200'/>")),
              HasSubstr("site:3: error: <pci> lacks the attribute busid"));
  EXPECT_THAT(refusal(host("")), HasSubstr("NCCL_TOPO_DUMP_FILE"));
  EXPECT_THAT(refusal("<graphs version='1'/>"), HasSubstr("NCCL_TOPO_DUMP_FILE"));
  EXPECT_THAT(refusal(host(gpu(0)).substr(0, 70)), HasSubstr("cut short"));
  EXPECT_THAT(refusal(host(gpu(0)) + host(gpu(0))), HasSubstr("a second <system>"));
}

TEST(ImportNccl, HasLimits) {
  EXPECT_THAT(refusal(host(repeated("<pci busid='0'>", 100'000) + repeated("</pci>", 100'000))),
              HasSubstr("nests deeper than the limit of 32"));
  EXPECT_THAT(refusal(host(gpu(0, repeated("a='' ", 64)))), HasSubstr("more than 64 attributes"));
  EXPECT_THAT(refusal(host(std::string(5 << 20, ' '))), HasSubstr("larger than the limit of 4 MiB"));
}

}  // namespace
}  // namespace collc::test::importing
