#include "runtime/transport/queue_geometry.h"

#include "tests/support/schedules.h"

namespace collc::test {
namespace {

TEST(Buffering, ARanksSlotsStayWithinItsBudgetAsItsHostFills) {
  for (const int ranks : {2, 8, 9, 24, 64, 256}) {
    const QueueGeometry geometry = size_queues({.shared_memory_peers = ranks - 1});
    EXPECT_LE((ranks - 1) * geometry.ring_buffers * geometry.limits.slot_bytes, 4 << 20) << ranks;
  }
}

TEST(Buffering, AFullHostDoesNotShrinkTheMessagesBetweenHosts) {
  for (const Wire wire : {Wire::tcp, Wire::rdma})
    EXPECT_EQ(size_queues({wire, 127, 7}).limits.slot_bytes, size_queues({wire, 0, 7}).limits.slot_bytes);
}

TEST(Buffering, AScheduleWithFewQueuesKeepsLongSlotsOnAFullHost) {
  EXPECT_EQ(size_queues({.shared_memory_peers = 127}, {.send_queues = 2}).limits.slot_bytes,
            size_queues({.shared_memory_peers = 1}).limits.slot_bytes);
}

TEST(Buffering, GivesAScheduleTheRoomThatItNeeds) {
  const QueueGeometry geometry =
      size_queues({Wire::tcp, 3, 7}, {.buffering = 40, .longest_message = 100'000});
  EXPECT_GE(std::min(geometry.network_depth, geometry.ring_buffers), 40 * geometry.limits.burst);
  EXPECT_GE(geometry.limits.slot_bytes, 100'000 * sizeof(double));
  EXPECT_THAT(error_of<UsageError>([] { size_queues({}, {.buffering = 5000}); }),
              ::testing::HasSubstr("the runtime's limits are"));
}

TEST(Buffering, KeepsTheBandwidthDelayProductInFlight) {
  for (const double product : {1e5, 1e6, 1e7}) {
    const QueueGeometry geometry = size_queues({Wire::tcp, 0, 2, product});
    EXPECT_GE(geometry.network_depth * static_cast<double>(geometry.limits.slot_bytes), product);
  }
  const QueueGeometry far = size_queues({Wire::rdma, 0, 64, 1e12});
  EXPECT_LE(far.limits.slot_bytes * 64 * far.window(), 512 << 20);
}

}  // namespace
}  // namespace collc::test
