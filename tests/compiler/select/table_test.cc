#include "compiler/select/table.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace collc::test {
namespace {

TuningTable table_of(const std::string& algorithm, std::int64_t smallest, std::int64_t largest) {
  TuningTable table{4, algorithm + "'s"};
  table.choices.push_back({CollectiveKind::allreduce, 0, kAnySize, algorithm});
  table.tried[CollectiveKind::allreduce] = {smallest, largest};
  return table;
}

/// As they are after saving.
std::string rows_of(const TuningTable& table) {
  std::string text;
  for (const TuningTable::Choice& row : parse_table({"table", to_toml(table)}).choices)
    text += fmt::format("{}-{} {};", row.min_bytes, row.max_bytes == kAnySize ? -1 : row.max_bytes,
                        row.algorithm);
  return text;
}

TEST(TableUpdate, KeepsJustTheSizesThatOnlyTheEarlierTuningTried) {
  const TuningTable earlier = parse_table({"table", to_toml(table_of("a", 100, 1000))});
  EXPECT_EQ(rows_of(updated(earlier, table_of("b", 100, 1000))), "0--1 b;");
  EXPECT_EQ(rows_of(updated(earlier, table_of("b", 200, 300))), "0-199 a;200-300 b;301--1 a;");
  EXPECT_EQ(rows_of(updated(earlier, table_of("b", 5000, 9000))), "0-4999 a;5000--1 b;");
  EXPECT_EQ(rows_of(updated(earlier, table_of("b", 10, 20))), "0-20 b;21--1 a;");
  EXPECT_EQ(rows_of(updated(earlier, table_of("a", 200, 300))), "0--1 a;");
}

TEST(TableUpdate, KeepsAllOtherSizesOfATableThatDoesNotSayWhatItTried) {
  TuningTable earlier = table_of("a", 1, 1);
  earlier.tried.clear();
  EXPECT_EQ(rows_of(updated(earlier, table_of("b", 200, 300))), "0-199 a;200-300 b;301--1 a;");
}

TEST(TableUpdate, NamesTheNetworksThatItsRowsAreFor) {
  const TuningTable earlier = table_of("a", 100, 1000);
  EXPECT_EQ(updated(earlier, table_of("b", 100, 1000)).network, "b's");
  const TuningTable both = updated(earlier, table_of("b", 200, 300));
  EXPECT_EQ(updated(both, table_of("b", 200, 300)).network, "a's; b's");
}

}  // namespace
}  // namespace collc::test
