#include "sim/timing/kernel_picker.h"

#include <algorithm>
#include <limits>

namespace collc {

GpuKernel KernelPicker::pick(const Gpu& gpu, double block_bytes) const {
  constexpr double kWorthMoreBlocks = 0.998;
  if (choice.exact) return *choice.exact;
  const int most_instances =
      choice.has_one_block_a_lane
          ? 1
          : std::max(std::min(gpu.channels / channels, gpu.multiprocessors / lanes), 1);
  GpuKernel best{};
  double least_seconds = std::numeric_limits<double>::infinity();
  for (const Protocol protocol : kProtocols) {
    const double of_links = block_bytes * link_seconds_per_byte / payload_of(protocol);
    for (int instances = 1; instances <= most_instances && choice.protocol.value_or(protocol) == protocol;
         ++instances) {
      const double of_lanes = block_bytes * lane_blocks / (instances * gpu.costs_of(protocol).block_rate);
      // A lane that can only just keep up with its link never makes up for a wait.
      const double seconds = gpu.seconds_to_start(protocol, lanes * instances) +
                             depth * hop_seconds[static_cast<int>(protocol)] + std::max(of_links, of_lanes) +
                             std::min(of_links, of_lanes) / 4;
      if (seconds >= kWorthMoreBlocks * least_seconds) continue;
      least_seconds = seconds;
      best = GpuKernel::of(protocol, lanes * instances, instances);
    }
  }
  return best;
}

}  // namespace collc
