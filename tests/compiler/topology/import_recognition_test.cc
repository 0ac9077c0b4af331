#include <filesystem>

#include "compiler/topology/network_file.h"
#include "tests/compiler/topology/imported.h"

namespace collc::test::importing {
namespace {

/// One of each foreign format.
Names foreign_texts() {
  Names texts;
  for (const char* name :
       {"nccl.xml", "ibnetdiscover.txt", "slurm_tree.conf", "slurm_block.conf", "simai.txt", "astra_sim.yml",
        "ib_ports.txt", "nvidia_smi.txt", "slurm_topology.yaml"})
    texts.push_back(read_text_file(std::filesystem::path(COLLC_SOURCE_DIR) / "tests/fuzz/networks" / name,
                                   kLargestImportedFile)
                        .text);
  return texts;
}

std::string with_each(std::string_view text, char old, std::string_view replacement) {
  std::string changed;
  for (const char c : text) changed += c == old ? replacement : std::string_view(&c, 1);
  return changed;
}

std::string as_utf16(std::string_view ascii) {
  std::string bytes = "\xff\xfe";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

TEST(ImportRecognition, FilesImportAsPeopleSaveThem) {
  for (const std::string& text : foreign_texts()) {
    const Names cables = imported(text, both_options()).cables();
    for (const std::string& saved : {"\xef\xbb\xbf" + text, as_utf16(text), with_each(text, '\n', "\r\n"),
                                     with_each(text, '\n', " \t\n"), with_each(text, ' ', "\xc2\xa0"),
                                     "\n\n" + text.substr(0, text.size() - 1), "```text\n" + text + "```\n",
                                     "me@login:~$ cat file\n" + text + "me@login:~$ ",
                                     "[root@head ~]# cat file\n" + text + "[root@head ~]# \n"}) {
      EXPECT_EQ(imported(saved, both_options()).cables(), cables) << saved;
    }
  }
}

TEST(ImportRecognition, TomlIsNeverForeignWhateverItQuotes) {
  for (const std::string& text : foreign_texts()) {
    const std::string_view rest = "format = 1\ntopology = \"links\"\n";
    for (const std::string& toml : {fmt::format("# {}\n{}", with_each(text, '\n', "\n# "), rest),
                                    fmt::format("nodes = ['#', '''\n{}''']\n{}", text, rest),
                                    fmt::format("{}nodes = [\"\"\"\n{}\"\"\"]\n", rest, text),
                                    fmt::format("{}SwitchName = \"s\"\n", rest)}) {
      EXPECT_FALSE(import_network({"topology.conf", toml}, {})) << toml;
    }
  }
  for (const BuiltInFile& preset : network_presets())
    EXPECT_FALSE(import_network({"preset", std::string(preset.text)}, {})) << preset.path;
  EXPECT_FALSE(import_network({"empty.xml", ""}, {}));
}

TEST(ImportRecognition, SetsOnlyNameAndTopology) {
  const Network network = import_network({"site.toml", "SwitchName=s Nodes=a,b"}, both_options()).value();
  EXPECT_EQ(network.name, "site.toml");
  EXPECT_FALSE(network.buffering.value().burst) << "it follows from the bandwidth-delay product";
}

}  // namespace
}  // namespace collc::test::importing
