#include "compiler/language/evaluate.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

class Library : public ::testing::TestWithParam<std::string> {
 protected:
  static void check(const CompileOptions& options) {
    const VerifiedSchedule verified = compile(built_in_algorithm(GetParam()), options);
    SCOPED_TRACE(::testing::Message()
                 << options.ranks << " ranks, root " << options.root << ", " << name_of(options.placement));
    ASSERT_EQ(verified.report.verdict, Verdict::ok);
    EXPECT_EQ(text_of(verified.report), "") << "no warnings: ranks round alike, and the input survives";
    const auto count = static_cast<std::size_t>(verified.schedule.collective().block_chunks()) * 5 + 3;
    EXPECT_TRUE(replays_right(
        verified,
        {.count = count, .placement = options.placement, .seed = static_cast<std::uint64_t>(options.ranks)}));
  }
};

TEST_P(Library, IsRightForAnyRanksRootAndPlacement) {
  for (const int ranks : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 31, 32, 33}) {
    for (const Placement placement : kPlacements) {
      for (const int root : {0, ranks - 1}) {
        check({.ranks = ranks,
               .root = root,
               .nodes = consecutive_nodes(ranks, root == 0 ? 4 : 3),
               .placement = placement});
      }
    }
  }
}

TEST_P(Library, CopesWithUnevenAndInterleavedNodes) {
  for (const Placement placement : kPlacements) {
    check({.ranks = 9, .root = 4, .nodes = {{0, 3, 5, 6, 8}, {1}, {2, 4, 7}}, .placement = placement});
    check({.ranks = 6, .root = 1, .placement = placement});
  }
}

TEST_P(Library, IsRightInSeveralInstances) {
  for (const Placement placement : kPlacements) {
    check({.ranks = 6, .root = 5, .nodes = consecutive_nodes(6, 2), .placement = placement, .instances = 3});
  }
}

TEST_P(Library, ExplainsItselfBriefly) {
  const std::shared_ptr<const Program> program = built_in_algorithm(GetParam()).program;
  const std::string& text = program->main().source.text;
  EXPECT_THAT(text, ::testing::HasSubstr("round"));
  EXPECT_FALSE(program->summary().empty());
  EXPECT_LE(std::ranges::count(text, '\n'), 20);
  EXPECT_TRUE(GetParam().starts_with(std::string(program->algorithm().collective) + "/"));
}

INSTANTIATE_TEST_SUITE_P(BuiltIn, Library, ::testing::ValuesIn(built_in_names()), [](const auto& tested) {
  std::string name = tested.param;
  std::ranges::replace(name, '/', '_');
  return name;
});

}  // namespace
}  // namespace collc::test
