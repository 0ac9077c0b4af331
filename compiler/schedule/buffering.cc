#include "compiler/schedule/buffering.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace collc {

// One message must follow another for a whole round trip. Besides, each slice pays the schedule's rounds of
// latency again, so it should take much longer than those: it covers `loop_chunks / longest_message` bursts
// of a buffer, and that is to be 64 products. Longer bursts than 16 products only cost memory.
int burst_for(double bandwidth_delay, std::size_t slot_bytes, const QueueNeeds& needs) {
  constexpr double kMostBurst = 1024;
  const double slots = bandwidth_delay / static_cast<double>(slot_bytes);
  const double for_slices = slots * std::min(16.0, 64.0 * needs.longest_message / needs.loop_chunks);
  const double burst = std::clamp(std::ceil(std::max(slots + 1, for_slices)), 2.0, kMostBurst);
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(burst)));
}

}  // namespace collc
