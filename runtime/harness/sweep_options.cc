#include <fmt/ranges.h>

#include <limits>

#include "compiler/support/text.h"
#include "runtime/harness/sweep.h"
#include "runtime/kernels/data_type.h"

namespace collc::cli {
namespace {

constexpr std::int64_t kMostElements = std::int64_t{1} << 40;
constexpr std::int64_t kMostSizes = 100'000;
constexpr std::array<std::string_view, 2> kMemoryNames{"host", "cuda"};

template <class Choice>
std::vector<Choice> one_or_all(const std::string& name, std::size_t choices,
                               Choice (*parse)(std::string_view)) {
  if (name != "all") return {parse(name)};
  std::vector<Choice> all;
  all.reserve(choices);
  for (std::size_t i = 0; i < choices; ++i) all.push_back(static_cast<Choice>(i));
  return all;
}

}  // namespace

SweepOptions::SweepOptions(CommandLine& line) {
  constexpr int kMost = std::numeric_limits<int>::max();
  line.size("-b,--minbytes,--min-bytes", min_bytes_,
            "The first size: the larger of a rank's input and output (default: 8)");
  line.size("-e,--maxbytes,--max-bytes", max_bytes_,
            "The last size (default: 1M, or the first if that is given)");
  line.integer("-f,--stepfactor,--factor", "K", factor_, 1, 1 << 20,
               "Multiply the size by this (default: 2); with 1, add 1M or -i to it");
  line.size("-i,--stepbytes", step_bytes_, "Or add this to it");
  line.size("--size", size_, "Or one size");
  line.integer("--count", "N", count_, 0, kMostElements,
               "Or one number of elements (a block's, if there are blocks)");
  add_counts_option(line, proportions);
  line.integer("-n,--iters", "N", iterations, 1, kMost,
               "Timed samples, not ranks: those come from mpirun -n (default: 20)");
  line.integer("-w,--warmup,--warmup_iters", "N", warmups, 0, kMost, "Calls before timing (default: 5)");
  line.integer("-c,--check", "N", checks, 0, kMost, "Calls in which every element is checked (default: 1)");
  line.option("-d,--type,--datatype", "TYPE",
              fmt::format("{}, all (default: float)", fmt::join(kTypeNames, ", ")),
              [this](const std::string& name) { types = one_or_all(name, kTypeNames.size(), parse_type); });
  line.suggest("--type", kTypeNames);
  line.option("-o,--op", "OP", fmt::format("{}, all (default: sum)", fmt::join(kOpNames, ", ")),
              [this](const std::string& name) { ops = one_or_all(name, kOpNames.size(), parse_op); });
  line.suggest("--op", kOpNames);
  line.flag("--vs-mpi", versus_mpi, "Also time MPI's own collective, alternately, on the same buffers");
  line.flag("--shared-buffers", shared_buffers, "Use buffers that peers on the host read in place");
  line.option("--memory", "KIND", "Where this rank's buffers are: host (default) or cuda",
              [this](const std::string& name) {
                on_device = position_among(kMemoryNames, name, "a kind of memory") > 0;
              });
  line.suggest("--memory", kMemoryNames);
  line.text("--trace", "FILE", trace_path, "Write a Perfetto trace of one call of each row");
  add_nccl_tests_options(line);
  for (const char* range : {"--minbytes", "--maxbytes"}) {
    line.exclude("--count", range);
    line.exclude("--size", range);
  }
  line.exclude("--count", "--size");
}

void SweepOptions::add_nccl_tests_options(CommandLine& line) {
  constexpr int kMost = 1 << 20;
  line.integer("-m,--agg_iters", "N", calls_per_sample, 1, kMost,
               "Calls in a sample (default: up to 32 short ones, or one long one)");
  line.integer("-z,--blocking", "0|1", blocks, 0, 1,
               "With 1, a barrier follows each call, and is timed with it");
  line.integer("-a,--average", "0..3", average, 0, 3,
               "A sample's time is that of rank 0, the mean, the least, or the most (default)");
  line.integer("-N,--run_cycles", "N", cycles, 0, kMost,
               "Run all sizes so many times; 0 is for ever (default: 1)");
  const auto takes_only = [&](const std::string& names, const std::string& value, const std::string& reason) {
    line.option(names, value, reason, [=](const std::string& given) {
      if (given != value) throw UsageError(fmt::format("only {} is possible. {}", value, reason));
    });
  };
  takes_only("-g,--ngpus", "1", "A rank has one GPU at most; start more with mpirun");
  takes_only("-t,--nthreads", "1", "A rank has one thread; start more with mpirun");
  takes_only("-p,--parallel_init", "0", "Each rank sets itself up");
  takes_only("-G,--cudagraph", "0", "Calls cannot be captured in a CUDA graph");
}

std::vector<BlockCounts> SweepOptions::counts(const Collective& collective, DataType type,
                                              const Proportions* uneven) const {
  if (collective.kind() == CollectiveKind::barrier) return {1};
  if (count_) return {uneven != nullptr ? uneven->for_mean_block(*count_) : *count_};
  if (uneven != nullptr && uneven->as_written() && !size_ && !min_bytes_ && !max_bytes_)
    return {*uneven->as_written()};
  std::vector<BlockCounts> counts;
  for (const std::int64_t size : sizes())
    counts.push_back(uneven != nullptr ? uneven->for_largest_buffer(size / size_of(type))
                                       : count_for_size(collective, size, type));
  return counts;
}

std::vector<std::pair<DataType, ReduceOp>> SweepOptions::reductions() const {
  std::vector<std::pair<DataType, ReduceOp>> pairs;
  for (const DataType type : types) {
    for (const ReduceOp op : ops) {
      if (applies(op, type)) pairs.emplace_back(type, op);
    }
  }
  if (pairs.empty()) require_applies(ops[0], types[0]);
  return pairs;
}

std::vector<std::int64_t> SweepOptions::sizes() const {
  const std::int64_t first =
      size_.value_or(min_bytes_.value_or(std::min<std::int64_t>(8, max_bytes_.value_or(8))));
  const std::int64_t last = size_.value_or(max_bytes_.value_or(min_bytes_.value_or(1 << 20)));
  if (first > last)
    throw UsageError(fmt::format("the first size (-b {}) is above the last (-e {})", first, last));
  if (last > kMostElements) throw UsageError(fmt::format("a size of {} is above the limit of 1 TiB", last));
  if (step_bytes_ && factor_ > 1) throw UsageError("--stepbytes excludes a --stepfactor above 1");
  const std::optional<std::int64_t> step = factor_ == 1 ? step_bytes_.value_or(1 << 20) : step_bytes_;
  if (step && (*step == 0 || (last - first) / *step > kMostSizes)) {
    throw UsageError(fmt::format("-i {} gives more than {} sizes", *step, kMostSizes));
  }
  std::vector<std::int64_t> sizes;
  for (std::int64_t size = first; size <= last;
       size = step ? size + *step : std::max<std::int64_t>(size * factor_.value_or(2), 1)) {
    sizes.push_back(size);
  }
  return sizes;
}

std::string SweepOptions::spelling() const {
  std::string text =
      fmt::format("-n {} -w {} -c {} -f {} -m {} -z {} -a {} -N {}", iterations, warmups, checks,
                  factor_.value_or(2), calls_per_sample, blocks, static_cast<int>(average), cycles);
  for (const auto& [name, value] :
       {std::pair{"-b", min_bytes_}, {"-e", max_bytes_}, {"--size", size_}, {"-i", step_bytes_}}) {
    if (value) text += fmt::format(" {} {}", name, *value);
  }
  if (count_) text += fmt::format(" --count {}", *count_);
  text += fmt::format(" -d {} -o {}", types.size() > 1 ? "all" : name_of(types[0]),
                      ops.size() > 1 ? "all" : name_of(ops[0]));
  return text + (proportions.empty() ? "" : " --counts") + (versus_mpi ? " --vs-mpi" : "") +
         (shared_buffers ? " --shared-buffers" : "") + (trace_path.empty() ? "" : " --trace");
}

}  // namespace collc::cli
