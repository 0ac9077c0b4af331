#include <regex>

#include "compiler/language/evaluate.h"
#include "compiler/xml/xml_writer.h"
#include "tests/support/process.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

/// What the top level of a program prints, on 6 ranks in nodes of 4.
std::string printed(const std::string& statements) {
  std::string lines;
  const EvalOptions eval_options{
      .ranks = 6, .nodes = consecutive_nodes(6, 4), .print = [&](std::string_view line) { lines += line; }};
  evaluate(*algorithm_from_text("test.coll", statements + "\nalgorithm broadcast { send 0 from 0 to world }")
                .program,
           eval_options);
  return lines;
}

std::string error_in(const std::string& source, int ranks = 4) {
  return error_of<ScheduleError>([&] { from_source(source, {.ranks = ranks}); });
}

std::string error_in_body(const std::string& body, const std::string& collective = "allreduce") {
  return error_in("algorithm " + collective + "(chunks = 2) {\n" + body + "\n}");
}

TEST(Language, EvaluatesExpressions) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1 + 2 * 3, -7 / 2, -7 % 3, 7 % -3", "7 -4 2 1"},
      {"1 << 2 + 1, 6 & 3 == 2, 1 | 2 xor 3", "8 true 1"},
      {"0..1 + 2, 2 in 0..3, 3 not in 0..3, 3..1", "[0, 1, 2] true true []"},
      {"not 1 < 2 or true and not false, false and 1 / 0 == 0", "true false"},
      {"1 if ranks > 9 else 2 if ranks > 5 else 3", "2"},
      {"world[1..3], world[4..], world[..2], world[-1], world[[5, 0]]", "[1, 2] [4, 5] [0, 1] 5 [5, 0]"},
      {"[1] + [[2]], len(nodes), nodes[1], [] == []", "[1, [2]] 2 [4, 5] true"},
      {"[10 * a + b for a in 0..3 if a > 0 for b in 0..a]", "[10, 20, 21]"},
      {"min(3, 2), max([1, [9]]), sum(world), sorted([2, 1]), flatten([1, [2]]), reverse(0..2)",
       "2 9 15 [1, 2] [1, 2] [1, 0]"},
      {"floor_log2(5), ceil_log2(5), ceil_log2(1), is_power_of_two(0), index_of([7, 8], 8)", "2 3 0 false 1"},
      {"ring(0..4, first = 2), ring(0..4, last = 0), rotate([7, 8, 9], -1), split(0..3, 2)",
       "[2, 3, 0, 1] [1, 2, 3, 0] [9, 7, 8] [[0], [1, 2]]"},
      {"top_down(binomial_tree(world)), subtree(binomial_tree(world), 2), children(kary_tree(world, 3), 1)",
       "[0, 2, 4, 1, 3, 5] [2, 3] [4, 5]"},
      {"root_of(in_order_tree(world)), parent(in_order_tree(world), 5), bottom_up(kary_tree(0..3))",
       "0 4 [2, 1, 0]"},
      {"0..7 by 3, 5..0 by -2, 0..0 by 2, 1..3 by -1, 0..2 + 3 by 1 + 1, world[1..6 by 2]",
       "[0, 3, 6] [5, 3, 1] [] [] [0, 2, 4] [1, 3, 5]"},
      {"pow(-2, 5), pow(0, 0), pow(-1, 1000000000001), abs(-3), product([2, [3, 4]]), product([])",
       "-32 1 -1 3 24 1"},
      {"enumerate([7, 8]), zip(0..2, [true, false], [[], 1])",
       "[[0, 7], [1, 8]] [[0, true, []], [1, false, 1]]"},
      {"[a * b + i for i, (a, b) in enumerate([[2, 3], [4, 5]])]", "[6, 21]"},
      {"coordinates(23, [2, 3, 4]), position_of([-1, 4], [3, 4]), grid_lines(world, [2, 3], 1)",
       "[1, 2, 3] 2 [[0, 2, 4], [1, 3, 5]]"},
      {"levels, subgroups([5, 1, 2], nodes), powers(3, 10)",
       "[[[0, 1, 2, 3], [4, 5]], [[0, 1, 2, 3, 4, 5]]] [[1, 2], [5]] [1, 3, 9]"},
      {"ring, [min, max][1](2, 3), ring == ring, ring == min", "the function ring 3 true false"},
      {R"("a \"b\" # c")", "a \"b\" # c"},
  };
  for (const auto& [expressions, expected] : cases) EXPECT_EQ(printed("print " + expressions), expected);
}

TEST(Language, CallsFunctions) {
  EXPECT_EQ(printed("def f(a, b = a + 1, c = 7) { return [a, b, c] }\nprint(f(1), f(1, c = 2))"),
            "[1, 2, 7] [1, 2, 2]");
  EXPECT_EQ(
      printed("def f(n) {\n if n == 0 { return 1 }\n else if n > 0 { return n * f(n - 1) }\n}\nprint f(5)"),
      "120");
}

TEST(Language, PassesAndReturnsFunctions) {
  EXPECT_EQ(printed("def twice(f, x) { return f(f(x)) }\ndef half(n) { return n / 2 }\n"
                    "let turn = reverse\nprint twice(half, 20), twice(turn, 0..2), twice(f = abs, x = -1)"),
            "5 [0, 1] 1");
  EXPECT_EQ(printed("def times(k) {\n def scaled(n) { return 0 if n == 0 else k + scaled(n - 1) }\n"
                    " k = 0\n return scaled\n}\nprint times(7)(3), [f(1) for f in [times(1), times(2)]]"),
            "21 [1, 2]");
}

TEST(Language, LoopsWhileAConditionHolds) {
  EXPECT_EQ(printed("def gcd(a, b) {\n while (b != 0)\n { a, b = [b, a % b] }\n return a\n}\n"
                    "def root(n) { let k = 0; while true { if k * k >= n { return k }; k = k + 1 } }\n"
                    "let x, (y, _) = [gcd(84, 36), [root(50), 0]]\nprint x, y"),
            "12 8");
}

TEST(Language, KeepsTheNewestWordsFreeAsNames) {
  EXPECT_EQ(printed("def while(by) { print by }\ndef pow(x) { return -x }\nlet levels = 2\n"
                    "def f(while, by) {\n while(0..by)\n while (while)\n return 0..while by by\n}\n"
                    "let zip = f(5, levels)\nprint zip, pow(1)"),
            "[0, 1]5[0, 2, 4] -1");
}

TEST(Language, NestsLevelsFromTheInnermostOutward) {
  const auto groups = [](int size) { return consecutive_nodes(12, size); };
  EXPECT_EQ(nested_levels(12, {}, {}), std::vector<Grouping>{groups(12)});
  EXPECT_EQ(nested_levels(12, groups(4), {groups(8), groups(6), groups(1), groups(2), groups(4), groups(99)}),
            (std::vector{groups(2), groups(4), groups(8), groups(12)}));
}

TEST(Language, LetsUsersShadowTheLibraryWithoutBreakingIt) {
  EXPECT_EQ(printed("def rotate(x) { return 0 }\nlet ring = ring(0..3, first = 1)\nprint rotate(1), ring"),
            "0 [1, 2, 0]");
}

TEST(Language, KeepsStatementWordsFreeAsNames) {
  const std::string source =
      "algorithm broadcast { let from = 0; let to = 1; let up = 0; for round in [up] { send round from from "
      "to to } }";
  EXPECT_EQ(from_source(source, {.ranks = 2}).report.verdict, Verdict::ok);
}

TEST(Language, SlicesCountFromTheEndToo) {
  EXPECT_EQ(printed("print world[-2..], world[..-4], world[1..-3], world[-3..-1], world[-6..-6]"),
            "[4, 5] [0, 1] [1, 2] [3, 4] []");
  EXPECT_THAT(error_in_body("print world[-5..]"), HasSubstr("the slice -5..4 is not within a list of 4"));
  EXPECT_THAT(error_in_body("print world[-1..-2]"), HasSubstr("the slice -1..-2 is not within"));
}

TEST(Language, CompilesAnyEncodingAlike) {
  const std::string clean = built_in_algorithm("allreduce/tree").program->main().source.text;
  const auto compiled = [](const std::string& source) {
    return to_xml(from_source(source, {.ranks = 5}).schedule);
  };
  EXPECT_EQ(compiled("\xef\xbb\xbf" + clean), compiled(clean));
  EXPECT_EQ(compiled(std::regex_replace(clean, std::regex("\n"), "\r\n")), compiled(clean));
  EXPECT_EQ(compiled(std::regex_replace(clean, std::regex(" +"), "\t")), compiled(clean));
  EXPECT_EQ(compiled(std::regex_replace(clean, std::regex("\n"), " # größe → \xe9\n")), compiled(clean));
}

TEST(Language, BlamesTheLastWriteOfAWrongResult) {
  EXPECT_EQ(
      error_in("# A ring that is one short.\nalgorithm allreduce(chunks = ranks) {\n  for c in 0..ranks {\n"
               "    reduce c along ring(world, last = c)[(1 if c == 2 else 0)..]\n    send c along "
               "ring(world, first = c)\n  }\n}"),
      "test.coll:5:5: error: rank 0 ends with chunk 2 missing the contribution of rank 3\n"
      "    send c along ring(world, first = c)\n"
      "    ^\n"
      "  note: with c = 2, ranks = 4\n"
      "  note: this statement wrote it last, so a later one may be missing");
}

TEST(Language, ShowsTheCallChain) {
  EXPECT_EQ(error_in("def twice(a) {\n  for k in 0..2 { reduce 0 from a into 0 }\n}\nalgorithm reduce {\n  "
                     "for r in 1..ranks { twice(r) }\n}"),
            "test.coll:2:19: error: rank 0 would count the contribution of rank 1 to chunk 0 twice\n"
            "  for k in 0..2 { reduce 0 from a into 0 }\n"
            "                  ^\n"
            "  note: with a = 1, k = 1\n"
            "  note: in twice, called from test.coll:5:23\n"
            "  note: with r = 1, ranks = 4, root = 0");
}

TEST(Language, LocatesAndExplainsMistakes) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"send 0 along rnig(world)", "2:14: error: unknown function \"rnig\"; did you mean \"ring\"?"},
      {"send 0 along wrold", "2:14: error: unknown name \"wrold\"; did you mean \"world\"?"},
      {"sned 0 along world", "2:1: error: expected a statement, but found \"sned\"; did you mean \"send\"?"},
      {"reduce 0 from 0 to 1", "2:17: error: expected \"into\" and the receiver, but found \"to\""},
      {"send 2 from 0 to 1", "2:1: error: there is no chunk 2: the chunks are 0 to 1"},
      {"send [0, 0] from 0 to 1", "2:1: error: chunk 0 is listed twice"},
      {"send 0 from 0 to ranks", "2:1: error: the receiver is 4, but the ranks are 0 to 3"},
      {"send 0 down world", "2:1: error: what follows \"down\" must be a tree, but is the list [0, 1, 2, 3]"},
      {"send block(0) from 0 to 1", "2:6: error: allreduce has no blocks"},
      {"round { send 0 from 0 to 1; send 0 from 2 to 1 }",
       "2:29: error: chunk 0 is written twice on rank 1 in one round"},
      {"round { send 0 along world }", "2:9: error: a round cannot hold a statement of several hops"},
      {"round { round { } }", "2:9: error: a round cannot be inside another round"},
      {"require ranks == 3, \"needs\", 3", "2:1: error: needs 3"},
      {"if ranks { }", "2:4: error: a condition must be true or false, but is 4"},
      {"let x = 1 / (ranks - 4)", "2:11: error: 1 is divided by zero"},
      {"let x = (1 << 62) * 2", "2:19: error: 4611686018427387904 * 2 does not fit in 64 bits"},
      {"let x = world[4]", "2:14: error: index 4 is outside a list of 4 items"},
      {"let x = ring(world, frist = 1)",
       "2:29: error: ring has no parameter \"frist\"; did you mean \"first\"?"},
      {"let x = tree(0..3, [0, 2, 1])", "2:9: error: the parents form a cycle"},
      {"let x = 1 ^ 2", "2:11: error: write \"xor\" for \"^\""},
      {"let é = 1", "2:5: error: unexpected character \"é\""},
      {"let x = (1", "2:9: error: this \"(\" is still open at the \"}\" on line 3"},
      {"x = 1", "2:1: error: unknown name \"x\"; define it with \"let x = ...\""},
      {"ranks = 1", "2:1: error: \"ranks\" comes from outside, so it cannot change here"},
      {"let n = 1; def f() { n = 2 }; f()", "2:22: error: \"n\" comes from outside"},
      {"let x = [1]; x[0] = 2", "2:14: error: a list never changes"},
      {"let n = 1; while n < 9 { let n = 2 * n }", "2:12: error: this loop would never end"},
      {"let n = 0; while n < 9 { n = 2 * n }", "2:12: error: this loop would never end"},
      {"let a, b = 0..3",
       "2:1: error: what is unpacked must be a list of 2 items, but is the list [0, 1, 2]"},
      {"for a, a in [] { }", "2:8: error: \"a\" is there twice"},
      {"let a, b = 1, 2", "2:13: error: several values go in a list"},
      {"let x = 0..4 by 0", "2:10: error: a range's step cannot be 0"},
      {"let x = pow(3, 40)", "2:9: error: pow(3, 40) does not fit in 64 bits"},
      {"let x = pow(2, -1)", "2:9: error: an exponent must be 0 or more, but is -1"},
      {"let x = zip(0..2, 0..3)", "2:9: error: zip needs lists of one length, but is given 2 and 3 items"},
      {"world[0](1)", "2:1: error: what is called must be a function, but is 0"},
      {"ranks(1)", "2:1: error: \"ranks\" is a value, not a function"},
      {"send 0 along ring", "2:1: error: a path must be a list of ranks, but is the function ring"},
      {"let f = abs; while true { def g() { f() }; f = g }", "2:27: error: functions and lists nest deeper"},
      {"let x = 0..1000000000000", "2:10: error: a list of 1,000,000,000,000 items is longer than the limit"},
  };
  for (const auto& [body, message] : cases)
    EXPECT_THAT(error_in_body(body), StartsWith("test.coll:" + message));
  EXPECT_THAT(error_in_body("send block(1) from 0 to 2", "allgather"),
              HasSubstr("2:1: error: rank 0 does not hold chunk 2 of block(1), so it cannot send it"));
  EXPECT_THAT(error_in_body("round { send 0 from 0 to 1; send 0 from 1 to 2 }", "broadcast"),
              HasSubstr("a round reads what ranks held before"));
  EXPECT_THAT(error_in_body("", "broadcast"), HasSubstr("1:1: error: rank 1 ends without chunk 0"));
  EXPECT_THAT(error_in_body("", "all_gahter"), HasSubstr("did you mean \"allgather\"?"));
  EXPECT_THAT(error_in(""), HasSubstr("the program has no algorithm"));
}

TEST(Language, ARingStartsOnlyAtAMember) {
  EXPECT_THAT(error_in_body("let x = ring(world, first = -1)"),
              ::testing::HasSubstr("-1 is not in [0, 1, 2, 3]"));
}

TEST(Language, StopsRunawayPrograms) {
  EXPECT_THAT(error_in("def f(n) { return f(n + 1) }\nalgorithm allreduce { f(0) }"),
              HasSubstr("(the limit is 500); does f recurse without end?"));
  EXPECT_THAT(error_in("def f(n) { return " + std::string(90, '[') + "f(n)" + std::string(90, ']') +
                       " }\nlet x = f(0)\nalgorithm allreduce { }"),
              HasSubstr("calls nest too deeply"));
  EXPECT_THAT(error_in("let x = " + std::string(5000, '(') + "1" + std::string(5000, ')')),
              HasSubstr("nests deeper than the limit of 200"));
  EXPECT_THAT(error_in("def f(x, n) { return x if n == 0 else f([x, x], n - 1) }\nlet y = f(0, "
                       "60)\nalgorithm allreduce { }"),
              HasSubstr("longer than the limit"));
  EXPECT_THAT(error_in("algorithm allreduce(chunks = 1 << 40) { }"), HasSubstr("past the limits"));
  const Algorithm slow =
      algorithm_from_text("x.coll", "algorithm allreduce { for a in 0..999 { for b in 0..999 { } } }");
  EXPECT_THAT(error_of([&] { evaluate(*slow.program, {.budget = {.operations = 100'000}}); }),
              HasSubstr("limit of 100,000 operations"));
}

TEST(Language, CountingAheadRefusesNothingThatIsWithinTheLimit) {
  const auto evaluates = [](const Algorithm& algorithm, std::int64_t run_moves) {
    return error_of([&] { evaluate(*algorithm.program, {.ranks = 5, .budget = {.run_moves = run_moves}}); });
  };
  const std::vector<std::pair<std::string, int>> cases{
      {"broadcast { send 0 along [0, 0, 1, 1, 2, 3, 4, 4] }", 4},
      {"broadcast { send 0 from 0 to [0, 0] + world; send [] along world; send 0 from 1 to 1 }", 4},
      {"broadcast(chunks = 3) { send [2, 0, 1] down kary_tree(world) }", 4},
      {"broadcast(chunks = 3) { send [0, 2] along world; send 1 along world }", 12},
      {"reduce { reduce 0 from [1, 0, 2, 3, 4] into 0; reduce 0 from [0] into 0 }", 4},
  };
  for (const auto& [text, moves] : cases) {
    const Algorithm algorithm = algorithm_from_text("x.coll", "algorithm " + text);
    EXPECT_EQ(evaluates(algorithm, moves), "(nothing was thrown)") << text;
    EXPECT_THAT(evaluates(algorithm, moves - 1), HasSubstr("moves more than the limit")) << text;
  }
}

TEST(Language, LongSumsOfListsBehaveAsLists) {
  EXPECT_EQ(printed("let a = (50..100) + (0..50)\nprint len(a), a[0], a[50], a[-1], sum(a), a[48..52]"),
            "100 50 0 49 4950 [98, 99, 0, 1]");
  EXPECT_EQ(
      printed("let a = rotate(reverse(0..100), 30)\nprint flatten(a[20..90]) == a[20..90], (a + a)[170]"),
      "true 99");
}

TEST(Language, ChecksADeclaredCollective) {
  const std::string to_next = "collective next(r) {\n input block(r)\n if r > 0 { output block(r - 1) }\n}\n";
  const VerifiedSchedule verified = from_source(
      to_next + "algorithm next(chunks = 3) { for r in 1..ranks { send block(r - 1) from r - 1 to r } }",
      {.ranks = 3});
  EXPECT_EQ(verified.report.verdict, Verdict::ok);
  EXPECT_EQ(verified.schedule.collective().block_chunks(), 3);
  EXPECT_TRUE(replays_right(verified, {.count = 10}));
  EXPECT_THAT(error_in(to_next + "algorithm next { }"), HasSubstr("rank 1 ends without chunk 0"));
  EXPECT_THAT(error_in("collective c(r) { input r; output 9 }\nalgorithm c { }"),
              HasSubstr("rank 0 wants chunk 9, which is in no rank's input"));

  Schedule edited = verified.schedule;
  edited.ranks[2].lanes[0].steps.back().dst.buffer = Buffer::input;
  EXPECT_EQ(verify(edited).verdict, Verdict::wrong_result);
}

using Imports = InDirectory;

TEST_F(Imports, BringNamesFromFilesBesideTheImporter) {
  write("lib/a.coll", "import \"b\"\nparam step = 1\ndef path() { return walk(step) }");
  write("lib/b.coll", "def walk(step) { return [r * step % ranks for r in world] }");
  const std::string main =
      write("main.coll", "import \"lib/a.coll\"\nalgorithm broadcast { send 0 along path() }");
  EXPECT_EQ(compile(find_algorithm(main + ":step=2"), {.ranks = 5}).schedule.ranks[0].lanes[0].send_peer, 2);
  write("lib/b.coll", "import \"a\"");
  EXPECT_THAT(error_of([&] { find_algorithm(main); }), HasSubstr("b.coll:1:1: error: \"a\" imports itself"));
  write("lib/b.coll", "import \"c\"");
  EXPECT_THAT(error_of([&] { find_algorithm(main); }), HasSubstr("b.coll:1:1: error: cannot read"));
}

}  // namespace
}  // namespace collc::test
