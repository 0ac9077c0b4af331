#include "runtime/harness/sweep.h"

#include <fmt/core.h>

#include <climits>

#include "compiler/support/output_file.h"
#include "compiler/support/units.h"
#include "runtime/check/rank_buffers.h"
#include "runtime/harness/mpi_call.h"
#include "runtime/harness/stopwatch.h"
#include "runtime/harness/sweep_report.h"
#include "runtime/harness/trace_gathering.h"

namespace collc::cli {
namespace {

class Sweep {
 public:
  Sweep(Job& job, BenchmarkTarget& target, const SweepOptions& options)
      : job_(job), team_(job.team()), target_(target), options_(options), collective_(target.collective()) {}

  ExitCode run(bool json) {
    SweepReport report(target_, options_, team_.hosts(), json);
    job_.ranks().require_same("their arguments", options_.spelling());
    job_.ranks().agree_on_success([&] {
      if (target_.is_uneven())
        proportions_.emplace(options_.proportions, collective_,
                             target_.placements()[0] == Placement::in_place);
      counts_for(reductions()[0].first);
      if (job_.rank() == 0 && !options_.trace_path.empty()) require_writable(options_.trace_path);
      if (options_.on_device && (options_.versus_mpi || options_.shared_buffers))
        throw UsageError("--vs-mpi and --shared-buffers need host memory, so they exclude --memory cuda");
    });
    if (!options_.trace_path.empty()) job_.require_no_input(options_.trace_path);
    if (proportions_)
      job_.ranks().require_same("the counts",
                                fmt::format("some with the hash {:016x}", proportions_->hash()));
    if (options_.versus_mpi) plain_.emplace(MPI_COMM_WORLD);
    device_ = job_.device(options_.on_device);
    if (job_.rank() == 0) report.begin();
    for (int cycle = 0; options_.cycles == 0 || cycle++ < options_.cycles;) run_cycle(report);
    if (!options_.trace_path.empty()) write_trace(job_, tracer_, options_.trace_path, target_.name());
    if (job_.rank() == 0) report.end();
    return all_right_ ? kFine : kWrong;
  }

 private:
  void run_cycle(SweepReport& report) {
    for (const auto& [type, op] : reductions()) {
      for (const BlockCounts& counts : counts_for(type)) {
        std::vector<Row> rows;
        for (const Placement placement : target_.placements())
          rows.push_back(measure({collective_, counts, type, op, ++seed_}, placement));
        if (job_.rank() == 0) report.add(rows);
      }
    }
  }

  std::vector<std::pair<DataType, ReduceOp>> reductions() const {
    if (collective_.kind() == CollectiveKind::barrier) return {{kBarrierType, kBarrierOp}};
    if (target_.reduces()) return options_.reductions();
    std::vector<std::pair<DataType, ReduceOp>> moves;
    moves.reserve(options_.types.size());
    for (const DataType type : options_.types) moves.emplace_back(type, ReduceOp::sum);
    return moves;
  }

  std::vector<BlockCounts> counts_for(DataType type) const {
    return options_.counts(collective_, type, proportions_ ? &*proportions_ : nullptr);
  }

  std::shared_ptr<std::byte> allocate(std::size_t bytes) {
    if (options_.shared_buffers) return allocate_shared(team_, bytes);
    std::shared_ptr<std::byte> memory;
    job_.ranks().agree_on_success([&] {
      try {
        memory = device_ != nullptr ? device_->allocate(bytes) : allocate_pages(bytes);
      } catch (const std::bad_alloc&) {
        throw RunError(
            fmt::format("out of memory for a buffer of {}", format_size(static_cast<double>(bytes))));
      }
    });
    return memory;
  }

  Row measure(const Pattern& pattern, Placement placement) {
    const RankBuffers buffers(pattern, job_.rank(), placement,
                              {[this](std::size_t bytes) { return allocate(bytes); },
                               device_ != nullptr ? copy_bytes_between_kinds : nullptr});
    const Call& call = buffers.call();
    Row row{.bytes = pattern.largest_bytes(),
            .count = count_for_size(collective_, pattern.largest_bytes(), call.type),
            .call = call,
            .placement = placement};
    if (options_.checks == 0) buffers.reset();
    if (options_.checks > 0) check(buffers, row);
    time(buffers.input(), device_ != nullptr ? 0 : pattern.input_bytes(job_.rank()), row);
    if (!options_.trace_path.empty()) {
      team_.barrier();
      team_.trace_to(&tracer_);
      target_.run(call, placement);
      team_.trace_to(nullptr);
    }
    row.choice = target_.choice();
    team_.barrier();
    return row;
  }

  void check(const RankBuffers& buffers, Row& row) {
    Mistakes mine;
    for (int i = 0; i < options_.checks; ++i) {
      buffers.reset();
      target_.run(row.call, row.placement);
      mine += buffers.check();
    }
    team_.barrier();  // if a peer has stopped, this names it, which MPI's exchange would not
    Mistakes all;
    for (const std::string& theirs : job_.ranks().allgather(fmt::format("{} {}", mine.count, mine.first))) {
      all += {std::stoll(theirs), theirs.substr(theirs.find(' ') + 1)};
    }
    all_right_ &= all.count == 0;
    if (collective_.kind() != CollectiveKind::unknown) row.mistakes = all;
  }

  void time(std::byte* input, std::size_t input_bytes, Row& row) {
    Comparison comparison{.candidates = {{[&] { target_.run(row.call, row.placement); }, input}},
                          .input_bytes = input_bytes,
                          .barrier = [&] { team_.barrier(); },
                          .bytes = row.bytes,
                          .warmups = options_.warmups,
                          .samples = options_.iterations,
                          .calls_per_sample = static_cast<std::size_t>(options_.calls_per_sample),
                          .over_ranks = options_.average};
    if (auto mpi = mpi_call(plain_ ? plain_->get() : MPI_COMM_NULL, collective_, job_.rank(), row.call,
                            row.placement);
        mpi && options_.versus_mpi &&
        (row.call.uneven == nullptr || row.bytes / size_of(row.call.type) <= INT_MAX)) {
      comparison.candidates.push_back({std::move(mpi), input});
    }
    for (Candidate& candidate : comparison.candidates) {
      if (options_.blocks != 0) candidate.call = [call = candidate.call, this] { call(), team_.barrier(); };
    }
    const std::vector<std::vector<double>> seconds = time_comparison(comparison, job_.ranks());
    row.seconds = median(seconds[0]);
    if (seconds.size() == 1) return;
    row.mpi_seconds = median(seconds[1]);
    row.speedup = median_ratio(seconds[1], seconds[0]);
  }

  Job& job_;
  Team& team_;
  BenchmarkTarget& target_;
  const SweepOptions& options_;
  Collective collective_;
  std::optional<Proportions> proportions_;
  std::optional<PlainMpiCommunicator> plain_;
  Device* device_ = nullptr;
  Tracer tracer_;
  std::uint64_t seed_ = 0;
  bool all_right_ = true;
};

}  // namespace

ExitCode sweep(Job& job, BenchmarkTarget& target, const SweepOptions& options, bool json) {
  return Sweep(job, target, options).run(json);
}

}  // namespace collc::cli
