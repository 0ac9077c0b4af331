#include "compiler/schedule/buffering.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "collc/error.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

/// A few of these fit in a core's own cache.
constexpr std::size_t kSharedSlotBytes = 128 << 10;
/// The most that UCX sends over TCP as one eager fragment.
constexpr std::size_t kTcpSlotBytes = 60'000;
/// Enough to make up for the round trip of a rendezvous.
constexpr std::size_t kRdmaSlotBytes = 256 << 10;
constexpr std::size_t kLeastSlotBytes = 4096;
constexpr std::size_t kMostSlotBytes = 1 << 30;

/// For the slots of one rank, if it has two queues to every peer and fills them all.
constexpr std::size_t kSharedBudget = 8 << 20;
constexpr std::size_t kNetworkBudget = 24 << 20;
/// For the first queue to every peer.
constexpr unsigned kCellBudget = 512;

constexpr int kTcpBurst = 4;
constexpr int kRdmaBurst = 2;
constexpr int kMostQueuesPerPeer = 1024;
constexpr int kMostBuffering = 4096;

int rounded_up(int need) { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(need, 2)))); }

void fit_into(std::size_t budget, std::size_t slots, std::size_t& slot_bytes) {
  const std::size_t share = std::bit_floor(budget / std::max<std::size_t>(slots, 1));
  slot_bytes = std::min(slot_bytes, std::max(share, kLeastSlotBytes));
}

}  // namespace

QueueGeometry size_queues(const Connectivity& connectivity, const QueueNeeds& needs) {
  if (needs.queues_per_peer > kMostQueuesPerPeer || needs.buffering > kMostBuffering) {
    throw UsageError(fmt::format(
        "the schedule needs {} to one peer and room for {} on each; the runtime's limits are {} and {}",
        counted(needs.queues_per_peer, "connection"), counted(needs.buffering, "message"), kMostQueuesPerPeer,
        kMostBuffering));
  }
  const std::size_t queues = rounded_up(needs.queues_per_peer);
  const int buffering = rounded_up(needs.buffering);
  QueueGeometry geometry{.limits = {kRdmaSlotBytes, 1}};
  QueueLimits& limits = geometry.limits;
  if (connectivity.wire != Wire::none) {
    limits = connectivity.wire == Wire::tcp ? QueueLimits{kTcpSlotBytes, kTcpBurst}
                                            : QueueLimits{kRdmaSlotBytes, kRdmaBurst};
    geometry.network_depth = buffering * limits.burst;
    fit_into(kNetworkBudget, connectivity.busy_network_peers * queues * geometry.window(), limits.slot_bytes);
  }
  if (const int peers = connectivity.shared_memory_peers; peers > 0) {
    constexpr int kLeastBuffers = 4;
    geometry.ring_buffers = std::max(kLeastBuffers, buffering * limits.burst);
    geometry.ring_cells = std::max(std::clamp(static_cast<int>(std::bit_floor(kCellBudget / peers)), 8, 32),
                                   geometry.ring_buffers);
    limits.slot_bytes = std::min(limits.slot_bytes, kSharedSlotBytes);
    fit_into(kSharedBudget, peers * queues * std::max(kLeastBuffers, buffering), limits.slot_bytes);
  }
  // A message carries at least one element for each of its chunks.
  const std::size_t least = needs.element_bytes * needs.longest_message;
  if (least > kMostSlotBytes) {
    throw UsageError(fmt::format("a message of {} of {} each is above the runtime's limit of 1 GiB",
                                 counted(needs.longest_message, "element"),
                                 counted(static_cast<std::int64_t>(needs.element_bytes), "byte")));
  }
  if (least > limits.slot_bytes) limits.slot_bytes = std::bit_ceil(least);
  return geometry;
}

}  // namespace collc
