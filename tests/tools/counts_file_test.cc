#include "compiler/cli/counts_file.h"

#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::size_t> list_in(const std::string& text, int ranks = 3) {
  return cli::parse_counts(decode_text("c.csv", text), ranks, false);
}

std::vector<std::size_t> matrix_in(const std::string& text, int ranks = 3) {
  return cli::parse_counts(decode_text("c.csv", text), ranks, true);
}

std::string fault_of_list(const std::string& text, int ranks = 3) {
  return error_of<UsageError>([&] { list_in(text, ranks); });
}

std::string fault_of_matrix(const std::string& text, int ranks = 3) {
  return error_of<UsageError>([&] { matrix_in(text, ranks); });
}

TEST(CountsFile, MarksBetweenThousandsDoNotSeparateCells) {
  for (const char* text :
       {"1,500\n2,000\n3,000", "1 500\n2 000\n3 000", "1.500\n2.000\n3.000", "tokens\n1,500\n2,000\n3,000",
        "Tokens, layer 3\n1,500\n2,000\n3,000", "1,500 2,000 3,000", "1,500, 2,000, 3,000",
        "1,500\t2,000\t3,000", "a 1,500\nb 2,000\nc 3,000", "1500,00\n2000,00\n3000,00",
        "1500.000;2000.000;3000.000", "1\u2019500;2\u2019000;3\u2019000"}) {
    EXPECT_THAT(list_in(text), ElementsAre(1500, 2000, 3000)) << text;
    EXPECT_THAT(matrix_in(text), ElementsAre(1500, 2000, 3000)) << text;
  }
  EXPECT_THAT(list_in("1,500\n20\n12,34,567"), ElementsAre(1500, 20, 1'234'567));
  EXPECT_THAT(matrix_in("1,500,000\n2,000,000\n3,000,000"), ElementsAre(1'500'000, 2'000'000, 3'000'000));
}

TEST(CountsFile, CellsThatOnlyLookLikeThousandsStayApart) {
  for (const char* text :
       {"rank,count\n1,500\n2,250\n3,100", "500,250,100", "1, 500\n2, 250\n3, 100",
        "rank 1,500\nrank 2,250\nrank 3,100", "\"1\",\"500\"\n\"2\",\"250\"\n\"3\",\"100\""})
    EXPECT_THAT(list_in(text), ElementsAre(500, 250, 100)) << text;
  EXPECT_THAT(matrix_in("100,200\n300,400", 2), ElementsAre(100, 200, 300, 400));
}

TEST(CountsFile, RefusesWhatHasTwoMeanings) {
  EXPECT_THAT(
      fault_of_list("\n1,500\n2,250\n3,100"),
      HasSubstr("c.csv:2: error: \"1,500\" may be one count, or cells of which \"500\" is the count"));
  EXPECT_THAT(fault_of_list("1 500\n2 250\n3 100"), HasSubstr("\"1 500\" may be one count"));
  EXPECT_THAT(fault_of_matrix("1,500\n2,250", 2), HasSubstr("\"1,500\" may be one count"));
  EXPECT_THAT(fault_of_matrix("1,500,0,7\n2,250,0,7\n3,100,0,7"), HasSubstr("two cells or the number 1500"));
  EXPECT_THAT(fault_of_matrix("4,5,6\n0,1,500,\n7,8,9"),
              HasSubstr("c.csv:2: error: 1 and 500 may be two cells"));
  EXPECT_THAT(fault_of_list("1,500,2,250,3,100"), HasSubstr("if 1 and 500 in line 1 are one number"));
  EXPECT_THAT(fault_of_list("1,500,2,000", 4), HasSubstr("two cells or the number 2000"));
  EXPECT_THAT(fault_of_matrix("rank,count\n0,1,500\n1,2,250\n2,3,100"),
              HasSubstr("c.csv:2: error: 1 and 500 may be two cells"));
  EXPECT_THAT(fault_of_list("Tokens, layer 3\n1,500\n2,250\n3,100"), HasSubstr("\"1,500\" may be one count"));
  EXPECT_THAT(fault_of_list("1;2,000;3"), HasSubstr("may be 2 or 2000"));
  EXPECT_THAT(fault_of_list("1.500\n2000.000\n3"), HasSubstr("may be 1.5 or 1500"));
  EXPECT_THAT(fault_of_matrix("5,,\n6,,\n7,,"), HasSubstr("a list or a matrix"));
}

TEST(CountsFile, LabelsGiveAListItsOrder) {
  for (const char* text :
       {"rank,count\n2,7\n0,5\n1,6", "2,7\n0,5\n1,6", "3;7\n1;5\n2;6", "Rank 1,6\nrank 0,5\nRANK 2,7",
        "gpu2,gpu0,gpu1\n7,5,6", "2,0,1\n7,5,6", "c,7\na,5\nb,6", "count,rank\n7,2\n5,0\n6,1",
        "rank_1,6\nrank-0,5\nrank 2,7", "root,5\nrank 1,6\nr2,7", "n3,5\nn3,6\nn10,7", "oak,5\nelm,6\nash,7"})
    EXPECT_THAT(list_in(text), ElementsAre(5, 6, 7)) << text;
  EXPECT_THAT(matrix_in("rank,count\n1,6\n0,5", 2), ElementsAre(5, 6));
}

TEST(CountsFile, LabelsGiveAMatrixItsOrder) {
  for (const char* text :
       {",0,1,2\n2,7,8,9\n0,1,2,3\n1,4,5,6", ",2,0,1\n0,3,1,2\n1,6,4,5\n2,9,7,8",
        "to,b,a,c\nc,8,7,9\nb,5,4,6\na,2,1,3", ",ash,elm,oak\noak,7,8,9\nash,1,2,3\nelm,4,5,6",
        ",oak,ash,elm\nash,3,1,2\nelm,6,4,5\noak,9,7,8", ",oak,elm,ash\noak,1,2,3\nelm,4,5,6\nash,7,8,9",
        "r1 r0 r2\nr0 2 1 3\nr1 5 4 6\nr2 8 7 9", ",to b,to a,to c\nfrom a,2,1,3\nfrom b,5,4,6\nfrom c,8,7,9",
        ",from a,from b,from c\nto a,1,4,7\nto b,2,5,8\nto c,3,6,9",
        "dst \\ src,0,1,2\n0,1,4,7\n1,2,5,8\n2,3,6,9"})
    EXPECT_THAT(matrix_in(text), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9)) << text;
  EXPECT_THAT(matrix_in(",a,b,c\na,1,,\nb,4,,\nc,7,,"), ElementsAre(1, 0, 0, 4, 0, 0, 7, 0, 0));
}

TEST(CountsFile, RefusesLabelsThatLeaveTheOrderInDoubt) {
  EXPECT_THAT(fault_of_list("rank,count\n0,5\n1,6\n1,7"),
              HasSubstr("c.csv:4: error: the label \"1\" breaks"));
  EXPECT_THAT(fault_of_list("rank 0,5\nrank 1,6\nrank 3,7"), HasSubstr("the label \"rank 3\" breaks"));
  EXPECT_THAT(fault_of_list("rank 1,6\nroot,5\nrank 2,7"),
              HasSubstr("\"rank 2\" is out of its place, and unlike \"root\""));
  EXPECT_THAT(fault_of_list("gpu0,5\ng2,7\ngpu1,6"), HasSubstr("\"g2\" is out of its place"));
  EXPECT_THAT(fault_of_matrix("dst,0,1\n0,1,2\n1,3,4", 2),
              HasSubstr("c.csv:1: error: \"dst\" may be meant for the rows or the columns"));
  EXPECT_THAT(fault_of_list("n17,5\nn03,6\nn05,7"), HasSubstr("label them 0 to 2"));
  EXPECT_THAT(fault_of_matrix(",oak,elm,ash\nelm,1,2,3\noak,4,5,6\nash,7,8,9"),
              HasSubstr("c.csv:2: error: row 1 is \"elm\", but column 1 is \"oak\""));
  EXPECT_THAT(fault_of_matrix("b,1,2,3\na,4,5,6\nc,7,8,9"), HasSubstr("the columns may be too"));
}

TEST(CountsFile, TitlesTotalsAndMarginsAreNoCounts) {
  for (const char* text :
       {"Tokens; by rank\n5,6,7", "2024 run\n\n5\n6\n7\nSource: the router's log",
        "rank,count\n0,5\n1,6\n2,7\nTotal,18", "host,rank,count,note\nn2,2,7,new\nn1,0,5,\nn1,1,6,",
        "```csv\n5,6,7\n```", "a,b,c,sum\n5,6,7,18", ",rank,count\n,0,5\n,1,6\n,2,7"})
    EXPECT_THAT(list_in(text), ElementsAre(5, 6, 7)) << text;
  EXPECT_THAT(matrix_in("Routed tokens\n1 2\n3 4", 2), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(matrix_in(",0,1,All\n0,1,2,3\n1,3,4,7\nAll,4,6,10", 2), ElementsAre(1, 2, 3, 4));
}

TEST(CountsFile, SaysWhereACountIsMissing) {
  EXPECT_THAT(fault_of_list("5\n#N/A\n6\n7", 4), HasSubstr("c.csv:2: error: the count \"#N/A\" is not"));
  EXPECT_THAT(fault_of_list("count\nNaN\n6\n7"), HasSubstr("\"NaN\" in line 2 is taken for a heading"));
  EXPECT_THAT(fault_of_list("rank\n2\n0\n1"), HasSubstr("a column of ranks, but none of counts"));
}

TEST(CountsFile, AFileForOtherRanksIsNotMadeToFit) {
  EXPECT_THAT(fault_of_list("1\n2\n3\n4"), HasSubstr("4 rows of 1 count"));
  EXPECT_THAT(fault_of_list("0,5,6,7"), HasSubstr("1 row of 4 counts"));
  EXPECT_THAT(fault_of_list("a,5\nb,6\ntotal,11"), HasSubstr("2 rows of 1 count"));
  EXPECT_THAT(fault_of_matrix("src,dst,count\n0,1,5\n1,2,6\n2,0,7"), HasSubstr("this row has 2 counts"));
  EXPECT_THAT(fault_of_matrix("src,dst,count\n0,1,5\n1,0,6", 2), HasSubstr("\"count\" names no rank"));
  EXPECT_THAT(fault_of_matrix("expert,tokens\n1,7\n0,5", 2), HasSubstr("\"tokens\" names no rank"));
}

}  // namespace
}  // namespace collc::test
