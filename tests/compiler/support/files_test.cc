#include "compiler/support/command_files.h"
#include "compiler/support/filter.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text_file.h"
#include "tests/support/process.h"
#include "tests/support/timer_signals.h"

namespace collc::test {
namespace {

using Files = InDirectory;

TEST_F(Files, SignalsInterruptNoReadWriteOrWait) {
  const std::string text(1 << 20, 'x');
  ASSERT_THAT(run("mkfifo in out; (timeout 20 sh -c 'sleep 0.1; (sleep 0.1; cat) <in >copy; (sleep 0.1; cat "
                  "copy) >out' &) >/dev/null 2>&1"),
              Exits(0));
  const TimerSignals signals;
  write_file(path("in"), text);
  EXPECT_EQ(read_text_file(path("out"), 2 << 20).text, text);
  EXPECT_EQ(run_filter({"sh", "-c", "sleep 0.05; cat"}, "slow").output, "slow");
}

TEST_F(Files, OneCommandNeverReadsAndWritesAFileInEitherOrder) {
  const std::filesystem::path first = write("first", "kept");
  const std::filesystem::path second = write("second", "kept");
  {
    const CommandFiles command;
    read_text_file(first, 100);
    EXPECT_THROW(write_file(first, "lost"), FileClash);
    EXPECT_THROW(remove_file(first), FileClash);
    require_writable(second);
    EXPECT_THROW(read_text_file(second, 100), FileClash);
    EXPECT_THROW(write_file(second, "lost"), FileClash);
  }
  EXPECT_EQ(read("first") + read("second"), "keptkept");
  const CommandFiles later_command;
  write_file(first, "new");
  EXPECT_THROW(write_file(first, "newer"), FileClash);
  EXPECT_EQ(read("first"), "new");
}

TEST_F(Files, AWriteBeyondTheLimitOnSizeLeavesNothing) {
  for (const char* output : {"a.xml", "ranks/"}) {
    EXPECT_THAT(run(std::string("ulimit -f 1; collc compile allreduce/ring --ranks 32 -o ") + output),
                ExitsSaying(2, "File too large"));
    EXPECT_EQ(run("find . -name '*.xml' -o -name '*.part'").out, "");
  }
}

}  // namespace
}  // namespace collc::test
