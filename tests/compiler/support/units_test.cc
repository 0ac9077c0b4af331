#include "compiler/support/units.h"

#include "compiler/support/text.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

TEST(Units, SizesAreBinaryInAnyLetterCase) {
  for (const char* text : {"1048576", "1M", "1m", "1MB", "1mib", "1024K", " 1 MiB ", "0.0009765625G"})
    EXPECT_EQ(parse_size(text), 1 << 20) << text;
  for (const char* text : {"", "-1", "1X", "M", "1.5", "nan", "1e30", "1Mbit"})
    EXPECT_THROW(parse_size(text), UsageError) << text;
}

TEST(Units, RatesAndTimesNeedTheirUnit) {
  for (const char* text : {"100Gbit", "100gbit/s", "100Gbps", "12.5GB/s", "12500 MB/s"})
    EXPECT_DOUBLE_EQ(parse_rate(text), 12.5e9) << text;
  for (const char* text : {"100", "100G", "100GB", "0Gbit"})
    EXPECT_THROW(parse_rate(text), UsageError) << text;
  for (const char* text : {"2us", "2µs", "2000ns", "0.002 ms"})
    EXPECT_DOUBLE_EQ(parse_time(text), 2e-6) << text;
  EXPECT_THROW(parse_time("2"), UsageError);
}

TEST(Text, IsFitForMessages) {
  EXPECT_EQ(listed({9, 0, 2, 5, 6, 7, 8}), "0, 2 and 5 to 9");
  EXPECT_EQ(counted(1024, "rank"), "1,024 ranks");
  EXPECT_EQ(printable("é\x1b[2J\xff"), "é\\x1b[2J\\xff");
  EXPECT_EQ(format_size(1536), "1.5 KiB");
  EXPECT_EQ(format_time(12.34e-6), "12.3 us");
}

}  // namespace
}  // namespace collc::test
