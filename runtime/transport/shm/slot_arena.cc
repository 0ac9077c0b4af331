#include "runtime/transport/shm/slot_arena.h"

#include <algorithm>

#include "collc/error.h"
#include "runtime/engine/page_buffer.h"

namespace collc {
namespace {

constexpr std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

SlotArena::SlotArena(Bootstrap& bootstrap, EndpointTable& peers, const Hosts& hosts, Geometry geometry)
    : geometry_(geometry),
      rings_((hosts.most_ranks() - 1) * geometry.queues_per_peer),
      // Processors fetch lines in pairs, so what the two ends write is kept two lines apart.
      ring_head_bytes_(round_up(sizeof(std::uint64_t) + geometry.buffers * sizeof(BufferId), 2 * kCacheLine)),
      ring_bytes_(round_up(ring_head_bytes_ + geometry.cells * sizeof(SlotCell), 2 * kCacheLine)),
      buffers_offset_(round_up(rings_ * ring_bytes_, PageBuffer::kPageBytes)),
      buffer_stride_(round_up(geometry.buffer_bytes, PageBuffer::kPageBytes)),
      first_buffer_(static_cast<BufferId>(hosts.position(peers.rank())) << kOwnerShift),
      spares_(hosts.most_ranks()),
      segment_(bootstrap, peers, hosts,
               buffers_offset_ + (rings_ * geometry.buffers + spares_.size()) * buffer_stride_,
               [this](std::byte* arena) { initialise(arena); }) {}

SlotRing SlotArena::ring_in(std::byte* arena, int number) const {
  std::byte* ring = arena + number * ring_bytes_;
  return {reinterpret_cast<std::atomic<std::uint64_t>*>(ring),
          reinterpret_cast<BufferId*>(ring + sizeof(std::uint64_t)),
          reinterpret_cast<SlotCell*>(ring + ring_head_bytes_)};
}

void SlotArena::initialise(std::byte* arena) {
  if (rings_ * geometry_.buffers + spares_.size() > 1U << kOwnerShift)
    throw UsageError("the schedule needs more than a million slots on a rank");
  BufferId next = first_buffer_;
  for (Spare& spare : spares_) spare.id = next++;
  for (int number = 0; number < rings_; ++number) {
    const SlotRing ring = ring_in(arena, number);
    std::construct_at(ring.released, 0);
    std::generate_n(ring.buffers, geometry_.buffers, [&] { return next++; });
    for (SlotCell& cell : std::span(ring.cells, geometry_.cells)) std::construct_at(&cell.number, 0);
  }
}

}  // namespace collc
