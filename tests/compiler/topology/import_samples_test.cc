// Other tools' own files, from the folder `topologies` beside the one that COLLC_CORPUS names.
#include <cstdlib>
#include <filesystem>

#include "tests/compiler/topology/imported.h"
#include "tests/support/corpus.h"

namespace collc::test::importing {
namespace {

struct SampleCounts {
  const char* file;
  int ranks;
  int hosts;  ///< 0 where each node is one
  int links;
};

constexpr std::array<SampleCounts, 10> kSampleCounts{{
    {"ndv4-topo.xml", 8, 1, 34},
    {"topo_16p1h.xml", 16, 1, 86},
    {"topo_4p2h_2nic.xml", 8, 1, 30},
    {"topo_8p_940.xml", 8, 1, 77},
    {"topo_8p_pcie_2nic.xml", 8, 1, 22},
    {"topo_8p_rome.xml", 8, 1, 27},
    {"ibnetdiscover.txt", 193, 0, 1074},
    {"topology.conf", 96, 0, 114},
    {"Spectrum-X_16g_8gps_100Gbps_A100", 16, 2, 544},
    {"Ring_FullyConnected_Switch.yml", 64, 32, 320},
}};

TEST(ImportSamples, HaveTheirRanksAndLinks) {
  const std::filesystem::path folder = beside_corpus("topologies");
  if (!exists(folder)) GTEST_SKIP() << "set COLLC_CORPUS to a folder that has `topologies` beside it";
  for (const SampleCounts& expected : kSampleCounts) {
    SCOPED_TRACE(expected.file);
    const Imported sample =
        imported(read_text_file(folder / expected.file, kLargestImportedFile), both_options());
    EXPECT_EQ(std::ssize(sample.nodes), expected.ranks);
    EXPECT_EQ(std::ssize(sample.hosts), expected.hosts);
    EXPECT_EQ(std::ssize(sample.links), expected.links);
    EXPECT_THAT(sample.notes, Not(Contains(HasSubstr("several parts"))));
  }
}

}  // namespace
}  // namespace collc::test::importing
