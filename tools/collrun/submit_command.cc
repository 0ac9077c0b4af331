#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "collc/offload.h"
#include "compiler/cli/counts_option.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "runtime/check/rank_buffers.h"
#include "runtime/harness/stopwatch.h"
#include "runtime/kernels/data_type.h"
#include "tools/collrun/commands.h"

namespace collc::cli {
namespace {

double thread_seconds() {
  timespec now{};
  if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) != 0)
    throw RunError("cannot read this thread's processor time");
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

/// A fixed amount of work, which takes longer if anything else wants the processor.
void compute_for(double seconds) {
  volatile double x = 1;
  for (const double end = thread_seconds() + seconds; thread_seconds() < end;) {
    for (int i = 0; i < 200; ++i) x = x * 0.5 + 1;
  }
}

class Submission {
 public:
  explicit Submission(CommandLine& line) : line_(line) {
    line.text("--connect", "HOST:PORT", client_options_.address, "This client's server rank");
    line.integer("--rank", "R", client_options_.rank, 0, limits::kRanks - 1, "Add this to the port");
    line.text("--token-file", "FILE", client_options_.token_file, "Holds the server's secret");
    line.text("--job", "NAME", client_options_.job,
              "Keeps jobs apart (default: what the launcher calls the job)");
    line.integer("--count", "N", count_, 0, std::int64_t{1} << 40,
                 "Elements (a block's, if there are blocks)");
    line.option("--collective", "NAME", "allreduce (default), alltoall, ...",
                [this](const std::string& name) { form_ = parse_form(name); });
    line.suggest("--collective", form_names());
    add_counts_option(line, counts_);
    line.option("-d,--type", "TYPE", "As for collrun (default: float)",
                [this](const std::string& name) { type_ = parse_type(name); });
    line.suggest("--type", kTypeNames);
    line.option("-o,--op", "OP", "sum (default), prod, min, max, avg",
                [this](const std::string& name) { op_ = parse_op(name); });
    line.suggest("--op", kOpNames);
    line.integer("-r,--root", "R", root_, 0, limits::kRanks - 1, "The root rank (default: 0)");
    line.integer("-n,--iters", "N", iterations_, 1, INT32_MAX, "Requests, one after another (default: 1)");
    line.flag("--overlap", overlap_,
              "Repeat them while computing, and report how much of their time that hid");
    line.option("--timeout", "SECONDS", "Give up on a silent server after this long (default: 60)",
                [this](const std::string& text) {
                  client_options_.timeout = std::chrono::duration<double>(parse_seconds(text));
                });
    line.redirect({"--size", "-b", "-e"}, "give the number of elements with --count");
    for (const char* name : {"--connect", "--token-file", "--count"}) line.require(name);
    line.examples({"collrun submit --connect 127.0.0.1:7000 --rank 1 --token-file token --count 1000000"});
    line.parse();
    form_.uneven |= !counts_.empty();
  }

  ExitCode run() {
    OffloadClient client(client_options_);
    const double alone = median_seconds(client, 0);
    Json json{{"rank", client.rank()}, {"ranks", client.size()}, {"count", count_}, {"time_us", alone * 1e6}};
    std::string text = fmt::format("rank {} of {}: {} of {} {} took {}", client.rank(), client.size(),
                                   name_of(form_), count_, name_of(type_), format_time(alone));
    if (overlap_) {
      // Request and computation would take twice `alone` one after the other,
      // and `alone` if wholly side by side.
      const double overlap = std::clamp(2 - median_seconds(client, alone) / alone, 0.0, 1.0);
      json["overlap"] = overlap;
      text += fmt::format(", {:.0f}% of it hidden by computing", overlap * 100);
    }
    json["wrong"] = mistakes_.count;
    line_.json() ? print_json(json)
                 : print(fmt::format("{}; {}\n", text, counted(mistakes_.count, "wrong element")));
    if (mistakes_.count == 0) return kFine;
    print_note("collrun: error: " + mistakes_.first);
    return kWrong;
  }

 private:
  Ticket submit(OffloadClient& client, const Pattern& pattern, const RankBuffers& buffers) const {
    const Input input{buffers.input(), pattern.input_bytes(client.rank()) / size_of(type_), type_};
    const Output output{buffers.output(), pattern.output_bytes(client.rank()) / size_of(type_), type_};
    if (!form_.uneven) return client.submit(name_of(form_), input, output, op_, root_);
    const auto counts_of = [&](const std::vector<Extent>& blocks) {
      std::vector<std::size_t> counts(blocks.size());
      std::ranges::transform(blocks, counts.begin(), &Extent::count);
      return std::ssize(counts) == client.size() ? counts : std::vector<std::size_t>();
    };
    return client.submit(name_of(form_), input, counts_of(pattern.input_blocks(client.rank())), output,
                         counts_of(pattern.output_blocks(client.rank())), op_, root_);
  }

  double median_seconds(OffloadClient& client, double computing) {
    require_root(root_, client.size());
    std::vector<double> seconds;
    for (int i = 0; i < iterations_; ++i) {
      const Collective collective(form_.kind, client.size(), 1, has_root(form_.kind) ? root_ : 0);
      const Pattern pattern(
          collective, form_.uneven ? Proportions(counts_, collective, false).for_mean_block(count_) : count_,
          type_, op_, ++seed_);
      const RankBuffers buffers(pattern, client.rank(), Placement::out_of_place);
      buffers.reset();
      const double start = clock_seconds();
      Ticket ticket = submit(client, pattern, buffers);
      compute_for(computing);
      ticket.wait();
      seconds.push_back(clock_seconds() - start);
      if (form_.kind != CollectiveKind::barrier) mistakes_ += buffers.check();
    }
    return median(seconds);
  }

  CommandLine& line_;
  OffloadOptions client_options_;
  std::size_t count_ = 0;
  CollectiveForm form_{CollectiveKind::allreduce};
  std::string counts_;
  DataType type_ = DataType::float32;
  ReduceOp op_ = ReduceOp::sum;
  int root_ = 0;
  int iterations_ = 1;
  bool overlap_ = false;
  std::uint64_t seed_ = 0;
  Mistakes mistakes_;
};

}  // namespace

ExitCode submit_command(CommandLine& line) { return Submission(line).run(); }

}  // namespace collc::cli
