// What a site's own commands print, besides NCCL's dumps and Slurm's topology.conf.
#include "tests/compiler/topology/imported.h"
#include "tests/support/process.h"

namespace collc::test::importing {
namespace {

std::string site_file(const std::string& name) {
  return read_file(COLLC_SOURCE_DIR "/tests/fuzz/networks/" + name);
}

std::string with_first(std::string text, std::string_view old, std::string_view replacement) {
  return text.replace(text.find(old), old.size(), replacement);
}

TEST(ImportIbPorts, AHostHasALinkForEachCabledPort) {
  const Imported subnet = imported(site_file("ib_ports.txt"));
  EXPECT_THAT(subnet.nodes, ElementsAre("n2", "n10"));
  EXPECT_THAT(subnet.cables(), UnorderedElementsAre("leaf n2 25GB/s 500ns", "leaf n2 12.5GB/s 500ns",
                                                    "leaf n10 12.5GB/s 500ns"));
}

TEST(ImportIbPorts, TwoMachinesOfOneNameStayApartAndACutLineIsRefused) {
  const std::string text = site_file("ib_ports.txt");
  EXPECT_GT(imported(with_first(text, "n10 mlx5_0", "n2 mlx5_0")).nodes.size(), 1);
  EXPECT_THAT(refusal(text.substr(0, 170)), AllOf(HasSubstr("site:2: error"), HasSubstr("cut short")));
}

TEST(ImportIbPorts, AHostIsOneWithAndWithoutItsDomain) {
  const std::string text = site_file("ib_ports.txt");
  EXPECT_THAT(imported(with_first(text, "n10 mlx5_0", "n2.site.org mlx5_1")).nodes, ElementsAre("n2"));
}

TEST(ImportNvidiaSmi, FindsTheSwitchAndThePcieTree) {
  const Imported host = imported(site_file("nvidia_smi.txt"), {.bandwidth = 25e9});
  EXPECT_THAT(host.nodes, ElementsAre("gpu0", "gpu1", "gpu2"));
  EXPECT_THAT(host.outside, ElementsAre("network"));
  EXPECT_THAT(host.cables(),
              IsSupersetOf({"gpu1 nvswitch 300GB/s 250ns", "gpu0 pci0 24GB/s 500ns", "nic0 pci0 24GB/s 500ns",
                            "cpu0 pci0 24GB/s 500ns", "cpu0 gpu1 24GB/s 500ns", "cpu0 cpu1 16GB/s 500ns",
                            "cpu1 pci1 24GB/s 500ns", "network nic1 24GB/s 500ns"}));
}

TEST(ImportNvidiaSmi, FewLinksGoStraightToTheirPeers) {
  EXPECT_THAT(imported("GPU0 GPU1 GPU2\nGPU0 X NV2 SYS\nGPU1 NV2 X NV1\nGPU2 SYS NV1 X\n").cables(),
              AllOf(IsSupersetOf({"gpu0 gpu1 40GB/s 250ns", "gpu1 gpu2 20GB/s 250ns"}),
                    Not(Contains(HasSubstr("gpu0 gpu2")))));
}

TEST(ImportNvidiaSmi, NamesWhatIsWrong) {
  EXPECT_THAT(refusal("GPU0 GPU1\nGPU0 X OK\nGPU1 OK X\n"),
              HasSubstr("site:2: error: \"OK\" is none of X, NV#"));
  EXPECT_THAT(refusal("GPU0 GPU1\nGPU0 X NV2\nGPU1 NV1 X\n"),
              HasSubstr("site:3: error: the rows of \"gpu0\" and \"gpu1\" disagree"));
  EXPECT_THAT(refusal("GPU0 GPU1\nGPU0 X NV2\n"), HasSubstr("the row of \"gpu1\" is missing"));
}

TEST(ImportSlurmYaml, TheDefaultTopologyIsLikeItsConf) {
  const Imported tree = imported(site_file("slurm_topology.yaml"), both_options());
  const std::string conf =
      "SwitchName=top Switches=rack[1-2]\nSwitchName=rack1 Nodes=n[1-2]\nSwitchName=rack2 Nodes=n3,n4";
  EXPECT_EQ(tree.cables(), imported(conf, both_options()).cables());
  EXPECT_THAT(tree.notes, Contains(HasSubstr("only \"main\" is read")));
  const std::string blocks =
      "- topology: t\n  block:\n    block_sizes: [2]\n    blocks:\n    - {block: a, nodes: 'n[1-2]'}\n    - "
      "{block: b, nodes: n3}";
  EXPECT_EQ(imported(blocks, both_options()).cables(),
            imported("BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n3", both_options()).cables());
}

TEST(ImportSlurmYaml, NamesWhatIsWrong) {
  EXPECT_THAT(refusal("- topology: t\n  flat: true\n"), HasSubstr("no other kind is read"));
  EXPECT_THAT(refusal(with_first(site_file("slurm_topology.yaml"), "children", "childs")),
              HasSubstr("site:10: error: \"childs\" is none of the keys"));
  EXPECT_THAT(refusal("- topology: t\n  tree:\n---\n,"),
              HasSubstr("site:4: error: bad YAML: a comma stands"));
}

TEST(ImportNccl, ANicIsOneWhateverItsClass) {
  const Imported host =
      imported(R"(<system><cpu numaid="0"><pci busid="0000:10:00.0" class="0x030200"><gpu rank="0"/></pci>
      <pci busid="0000:40:00.0" class="0x120000"><nic><net name="a" speed="100000"/></nic></pci></cpu></system>)");
  EXPECT_THAT(host.cables(), Contains("network nic0 12.5GB/s 500ns"));
}

}  // namespace
}  // namespace collc::test::importing
