// Ours, through the drop-in, against MPI's own, in turns and in one process. It prints one line of
// tab-separated values for each case, which tools/benchmark puts together.
#include <fmt/core.h>

#include <deque>

#include "compiler/support/units.h"
#include "runtime/check/rank_buffers.h"
#include "runtime/harness/job.h"
#include "runtime/harness/mpi_call.h"
#include "runtime/harness/stopwatch.h"
#include "runtime/kernels/kernels.h"

namespace collc::cli {
namespace {

struct Settings {
  std::vector<CollectiveKind> kinds;
  std::vector<std::int64_t> sizes;
  int samples = 41;
  int warmups = 10;
  bool shared_buffers = false;
  bool moving_root = false;
};

/// The two calls for one root. MPI's own always uses ordinary memory. With shared buffers, ours takes the
/// library's path instead.
class CallPair {
 public:
  CallPair(Job& job, const Settings& settings, const Collective& collective, std::size_t size,
           Placement placement, MPI_Comm plain)
      : count_(collective.kind() == CollectiveKind::barrier
                   ? 1
                   : count_for_size(collective, size, DataType::float32)),
        pattern_(collective, count_, DataType::float32, ReduceOp::sum, size),
        ordinary_(pattern_, job.rank(), placement) {
    const auto call_on = [&](const RankBuffers& buffers) {
      return Call{buffers.input(), buffers.output(), count_};
    };
    for (MPI_Comm comm : {MPI_COMM_WORLD, plain})
      candidates_.push_back(
          {mpi_call(comm, collective, job.rank(), call_on(ordinary_), placement), ordinary_.input()});
    if (settings.shared_buffers) {
      Team& team = job.team();
      shared_.emplace(pattern_, job.rank(), placement,
                      BufferMemory{[&](std::size_t bytes) { return allocate_shared(team, bytes); }});
      candidates_[0] = {[&team, call = CollectiveCall{collective.kind(), collective.root(), placement,
                                                      call_on(*shared_)}] { team.run(call); },
                        shared_->input()};
    }
    if (collective.kind() == CollectiveKind::barrier) return;
    job.ranks().agree_on_success([&] {
      check(candidates_[0], shared_ ? *shared_ : ordinary_);
      check(candidates_[1], ordinary_);
    });
  }

  const std::vector<Candidate>& candidates() const { return candidates_; }
  std::size_t input_bytes(int rank) const { return pattern_.input_bytes(rank); }

 private:
  static void check(const Candidate& candidate, const RankBuffers& buffers) {
    buffers.reset();
    candidate.call();
    if (const Mistakes mistakes = buffers.check(); mistakes.count > 0) throw ScheduleError(mistakes.first);
  }

  std::size_t count_;
  Pattern pattern_;
  RankBuffers ordinary_;
  std::optional<RankBuffers> shared_;
  std::vector<Candidate> candidates_;
};

/// Each call has the next root, and rewrites that one's input itself.
Candidate with_moving_root(const std::deque<CallPair>& pairs, std::size_t side, int rank) {
  return {[&pairs, side, rank, root = std::size_t{0}, copy = copy_kernel()]() mutable {
    const Candidate& next = pairs[root].candidates()[side];
    copy(next.input, nullptr, next.input, nullptr, pairs[root].input_bytes(rank));
    next.call();
    root = (root + 1) % pairs.size();
  }};
}

void run_case(Job& job, const Settings& settings, CollectiveKind kind, std::size_t size,
              Placement placement) {
  const int rank = job.rank();
  const bool root_moves = settings.moving_root && has_root(kind);
  const PlainMpiCommunicator plain(MPI_COMM_WORLD);
  std::deque<CallPair> pairs;
  for (int root = 0; root < (root_moves ? job.ranks().size() : 1); ++root)
    pairs.emplace_back(job, settings, Collective(kind, job.ranks().size(), 1, root), size, placement,
                       plain.get());
  const auto seconds = time_comparison(
      {.candidates = root_moves
                         ? std::vector{with_moving_root(pairs, 0, rank), with_moving_root(pairs, 1, rank)}
                         : pairs[0].candidates(),
       .input_bytes = root_moves ? 0 : pairs[0].input_bytes(rank),
       .barrier = [&] { check_mpi(PMPI_Barrier(plain.get()), "wait for all ranks"); },
       .bytes = size,
       .warmups = size > (8 << 20) ? 1 : settings.warmups,
       .samples = size > (8 << 20) ? settings.samples / 3 + 1 : settings.samples},
      job.ranks());
  if (rank != 0) return;
  print(fmt::format("{}\t{}\t{}\t{:.4g}\t{:.4g}\t{:.3f}\n", name_of(kind), size, name_of(placement),
                    median(seconds[0]) * 1e6, median(seconds[1]) * 1e6,
                    median_ratio(seconds[1], seconds[0])));
}

ExitCode run(Job& job, CommandLine& line) {
  Settings settings;
  line.option("--collective", "NAME", "May be repeated",
              [&](const std::string& name) { settings.kinds.push_back(parse_collective(name)); });
  line.option("--size", "SIZE", "May be repeated",
              [&](const std::string& size) { settings.sizes.push_back(parse_size(size)); });
  line.integer("--samples", "N", settings.samples, 1, 100'000,
               "Of each rival (default: 41, and a third of that above 8M)");
  line.integer("--warmups", "N", settings.warmups, 0, 100'000,
               "Calls after the check and before timing (default: 10)");
  line.flag("--shared-buffers", settings.shared_buffers, "Give ours the allocator's buffers");
  line.flag("--moving-root", settings.moving_root, "Give each call the next root");
  job.add_options(line);
  line.parse();
  for (const CollectiveKind kind : settings.kinds) {
    if (kind == CollectiveKind::barrier) {
      run_case(job, settings, kind, 0, Placement::in_place);
      continue;
    }
    for (const std::int64_t size : settings.sizes) {
      // MPI's broadcast has one buffer. Only allreduce is commonly used both ways.
      if (kind != CollectiveKind::broadcast) run_case(job, settings, kind, size, Placement::out_of_place);
      if (kind == CollectiveKind::broadcast || kind == CollectiveKind::allreduce)
        run_case(job, settings, kind, size, Placement::in_place);
    }
  }
  return kFine;
}

}  // namespace
}  // namespace collc::cli

int main(int argc, char** argv) {
  return collc::cli::run_job("mpi_benchmark",
                             "Times collectives beside MPI's. Run it with libcollc_mpi.so preloaded.",
                             collc::cli::run, argc, argv);
}
