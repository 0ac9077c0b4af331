// Collectives on GPU memory, in turns with a bare copy within the device, and with the same call on host
// memory.
#include <fmt/core.h>

#include "compiler/support/units.h"
#include "runtime/check/rank_buffers.h"
#include "runtime/harness/job.h"
#include "runtime/harness/stopwatch.h"

namespace collc::cli {
namespace {

void run_case(Job& job, Device& device, CollectiveKind kind, std::size_t size) {
  Team& team = job.team();
  const Collective collective(kind, team.size(), 1);
  const std::size_t count = count_for_size(collective, size, DataType::float32);
  const Pattern pattern(collective, count, DataType::float32, ReduceOp::sum, size);
  const auto allocate = [&](std::size_t bytes) { return device.allocate(bytes); };
  const RankBuffers on_device(pattern, job.rank(), Placement::out_of_place,
                              {allocate, copy_bytes_between_kinds});
  const RankBuffers on_host(pattern, job.rank(), Placement::out_of_place);
  const auto call_on = [&](const RankBuffers& buffers) {
    return [&, call = Call{buffers.input(), buffers.output(), count}] {
      team.run({kind, 0, Placement::out_of_place, call});
    };
  };
  job.ranks().agree_on_success([&] {
    for (const RankBuffers* buffers : {&on_device, &on_host}) {
      buffers->reset();
      call_on (*buffers)();
      if (const Mistakes mistakes = buffers->check(); mistakes.count > 0) throw ScheduleError(mistakes.first);
    }
  });

  const std::unique_ptr<Stream> stream = device.make_stream();
  const std::shared_ptr<std::byte> source = allocate(size);
  const std::shared_ptr<std::byte> target = allocate(size);
  const auto bare_copy = [&] {
    if (job.rank() != 0) return;
    stream->transfer({target.get(), size, source.get(), size, size});
    stream->synchronize();
  };
  const auto time_in_turns = [&](std::vector<Candidate> candidates) {
    return time_comparison({.candidates = std::move(candidates),
                            .barrier = [&] { team.barrier(); },
                            .bytes = size,
                            .warmups = 2,
                            .samples = 21},
                           job.ranks());
  };
  auto seconds = time_in_turns(
      {{call_on(on_device)}, {call_on(job.rank() == 0 ? on_host : on_device)}, {call_on(on_host)}});
  // Apart, or it would pay for the GPU's switch from another rank's process.
  seconds.push_back(time_in_turns({{bare_copy}})[0]);
  if (job.rank() != 0) return;
  std::string line =
      fmt::format("| {} | {} | {} |", team.size(), name_of(kind), format_size(static_cast<double>(size)));
  for (const std::vector<double>& samples : seconds)
    line += fmt::format(" {}, {:.3g} GB/s |", format_time(median(samples)),
                        static_cast<double>(size) / median(samples) * 1e-9);
  print(line + "\n");
}

ExitCode run(Job& job, CommandLine& line) {
  std::vector<CollectiveKind> kinds;
  std::vector<std::int64_t> sizes;
  line.option("--collective", "NAME", "May be repeated",
              [&](const std::string& name) { kinds.push_back(parse_collective(name)); });
  line.option("--size", "SIZE", "May be repeated",
              [&](const std::string& size) { sizes.push_back(parse_size(size)); });
  job.add_options(line);
  line.parse();
  Device& device = *job.device();
  if (job.rank() == 0)
    print(
        "| ranks | collective | size | all on the GPU | rank 0 on the host | all on the host | bare copy "
        "|\n");
  for (const CollectiveKind kind : kinds) {
    for (const std::int64_t size : sizes) run_case(job, device, kind, size);
  }
  return kFine;
}

}  // namespace
}  // namespace collc::cli

int main(int argc, char** argv) {
  return collc::cli::run_job("device_benchmark", "Times collectives on GPU memory. Start it with mpirun.",
                             collc::cli::run, argc, argv);
}
