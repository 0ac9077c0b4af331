// Goes through each page as a reader would. A block whose first line is a comment with a file name is saved
// under that name, and `sh` blocks are run. `shell` blocks need a real cluster, or are the set-up itself.
#include <fmt/core.h>

#include <regex>

#include "tests/support/process.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

std::string page(const std::string& name) {
  return read_file(std::filesystem::path(COLLC_SOURCE_DIR) / name);
}

class Manual : public InDirectory, public ::testing::WithParamInterface<const char*> {
 protected:
  void follow(const std::string& language, const std::string& block) {
    std::smatch named;
    const std::string first_line = block.substr(0, block.find('\n'));
    if (std::regex_match(first_line, named, std::regex(R"((#|//) ([a-z_]+\.[a-z]+))")))
      write(named[2], block);
    if (language == "coll" && first_line != "# wrong.coll") {
      EXPECT_EQ(from_source(block, {.ranks = 8}).report.verdict, Verdict::ok);
    }
    if (language == "text" && first_line.find(": error: ") != std::string::npos) {
      EXPECT_EQ(last_.err, block);
    }
    if (language != "sh") return;
    last_ =
        run(fmt::format("export PKG_CONFIG_PATH=$BUILD/lib/pkgconfig\n"
                        "mpicxx() {{ command mpicxx {0} \"$@\"; }}; g++() {{ command g++ {0} \"$@\"; }}\n{1}",
                        kSanitizerFlags, block));
    EXPECT_THAT(last_, Exits(0)) << block;
  }

  Outcome last_;
};

TEST_P(Manual, WorksAsWritten) {
  const std::string text = page(GetParam());
  int blocks = 0;
  for (std::size_t start = text.find("\n```"); start != std::string::npos; ++blocks) {
    const std::size_t body = text.find('\n', start + 1) + 1;
    const std::size_t end = text.find("\n```", body - 1);
    follow(text.substr(start + 4, body - start - 5), text.substr(body, end + 1 - body));
    start = text.find("\n```", end + 1);
  }
  EXPECT_GT(blocks, 0);
}

INSTANTIATE_TEST_SUITE_P(
    Pages, Manual,
    ::testing::Values("README.md", "docs/tutorial.md", "docs/concepts.md", "docs/language.md",
                      "docs/algorithms.md", "docs/schedules.md", "docs/simulator.md", "docs/networks.md",
                      "docs/synthesis.md", "docs/clusters.md", "docs/library.md", "docs/scale.md",
                      "docs/types.md", "docs/commands.md", "docs/offload.md", "docs/mscclpp.md"),
    [](const auto& tested) { return std::filesystem::path(tested.param).stem().string(); });

TEST(ManualTables, ListEveryAlgorithm) {
  for (const std::string& name : built_in_names())
    EXPECT_THAT(page("docs/algorithms.md"), ::testing::HasSubstr("| `" + name + "` |"));
}

}  // namespace
}  // namespace collc::test
