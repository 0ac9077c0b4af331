#pragma once

#include <unordered_map>

#include "runtime/transport/shm/segment.h"

namespace collc {

/// It means the same in every process of a host. Zeros are the null address.
struct alignas(8) SharedAddress {
  Segment::Id segment;
  std::uint32_t offset;

  explicit operator bool() const { return offset != 0; }
};

/// The memory that this process gives out for rings and their buffers, and that of its peers. Nothing is
/// freed, since buffers change hands; rings are used again instead.
class SharedHeap {
 public:
  /// The start of the first segment is not given out. Throws RunError.
  explicit SharedHeap(std::size_t header_bytes);

  const Segment& first_segment() const { return *first_; }
  bool has_grown() const { return latest_ != first_; }
  /// Whole pages of zeros. Throws RunError.
  SharedAddress allocate(std::size_t bytes);

  /// Maps it, if that is still to do. Throws RunError.
  const Segment& segment(Segment::Id id) {
    const auto known = mapped_.find(id);
    return known != mapped_.end() ? *known->second : *(mapped_[id] = Segment::attach(id));
  }
  std::byte* resolve(SharedAddress address) { return segment(address.segment).data() + address.offset; }

 private:
  const Segment& add_segment(std::size_t bytes);

  std::unordered_map<Segment::Id, std::shared_ptr<Segment>> mapped_;
  const Segment* first_;
  const Segment* latest_;
  std::size_t used_;  ///< of the latest
};

}  // namespace collc
