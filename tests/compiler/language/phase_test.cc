// Algorithms that are imported as phases.
#include "compiler/catalog.h"
#include "tests/support/process.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

Verdict verdict_of(const std::string& source, const CompileOptions& options) {
  return from_source(source, options).report.verdict;
}

std::string fault_of(const std::string& source) {
  return error_of<ScheduleError>([&] { from_source(source, {.ranks = 4}); });
}

TEST(ImportedAlgorithm, EveryBuiltInOneRunsOnAnyOrderOfRanksAndAnyNumberOfChunks) {
  for (const std::string& name : built_in_names()) {
    const std::string collective(built_in_algorithm(name).program->algorithm().collective);
    const std::optional<CollectiveForm> form = find_form(collective);
    if (!form) continue;
    const bool any_order_will_do = !has_rank_blocks(form->kind) && form->kind != CollectiveKind::scan &&
                                   form->kind != CollectiveKind::exscan;
    for (const int chunks : {1, 7}) {
      const std::string source = fmt::format(
          "import \"{}\" as theirs\nalgorithm {}(chunks = {}) {{ theirs({}) }}", name, collective,
          form->kind == CollectiveKind::barrier ? 1 : chunks, any_order_will_do ? "[4, 1, 5, 0, 3, 2]" : "");
      EXPECT_EQ(
          verdict_of(source,
                     {.ranks = 6, .root = has_root(form->kind) ? 3 : 0, .nodes = consecutive_nodes(6, 2)}),
          Verdict::ok)
          << source;
    }
  }
}

TEST(ImportedAlgorithm, IsAPhaseOfAHierarchyWithParametersOfItsOwn) {
  const std::string source = R"(import "reduce_scatter/ring" as scatter
import "allreduce/tree" as tree_sum
import "allgather/ring" as gather
algorithm allreduce(chunks = 8) {
  for node in nodes { scatter(node) }
  for rail, part in enumerate(split(0..chunks, 2)) { tree_sum(across(nodes, rail), part, arity = ARITY) }
  for node in nodes { on_channel(1, gather)(node, 0..chunks) }
})";
  const auto rounds_with = [&](const char* arity) {
    const VerifiedSchedule made = from_source(std::string(source).replace(source.find("ARITY"), 5, arity),
                                              {.ranks = 16, .nodes = consecutive_nodes(16, 2)});
    EXPECT_TRUE(replays_right(made, {.count = 100}));
    return made.report.summary.rounds;
  };
  EXPECT_GT(rounds_with("1"), rounds_with("7"));
  EXPECT_THAT(algorithm_from_text("test.coll", source).program->parameters(), ::testing::IsEmpty());
}

TEST(ImportedAlgorithm, FaultsNameTheCall) {
  const std::string head = "import \"allreduce/ring\" as sum\nalgorithm allreduce(chunks = 4) {\n";
  EXPECT_THAT(fault_of(head + "sum([0, 1, 2])\n}"),
              ::testing::HasSubstr("note: in sum, called from test.coll:3"));
  EXPECT_THAT(fault_of(head + "sum([0, 1, 1])\n}"), ::testing::HasSubstr("rank 1 is twice in the group"));
  EXPECT_THAT(fault_of(head + "sum(oder = world)\n}"), ::testing::HasSubstr("did you mean \"order\""));
  EXPECT_THAT(fault_of(head + "sum([0, 1], root = 3)\n}"),
              ::testing::HasSubstr("the root, 3, is not in the group"));
  EXPECT_THAT(fault_of("import \"allreduce/rign\" as sum"),
              ::testing::HasSubstr("did you mean \"allreduce/ring\""));
  EXPECT_THAT(fault_of("import \"allreduce/ring\""), ::testing::HasSubstr("as NAME"));
}

}  // namespace
}  // namespace collc::test
