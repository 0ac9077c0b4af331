#include "runtime/transport/shm/shm_sender.h"

namespace collc {

bool ShmSender::admits_after_a_look(Standing& queue) {
  credit_.note_settled(ring_.ring().settled.load(std::memory_order_acquire));
  return credit_.admits(queue);
}

void ShmSender::tell(Cell::Kind kind, const QueueKey& key, std::string content) {
  untold_.push_back({kind, key, std::move(content)});
}

void ShmSender::send_in_fragments(Standing& queue, Fragmented message) {
  credit_.charge(queue, cost_of_copy(message.unsent.size()));
  fragmented_ = std::move(message);
}

bool ShmSender::send_fragment(Fragmented& message) {
  constexpr std::size_t kSlotBytes = 128 << 10;
  constexpr std::size_t kBytesInACell = Cell::kMostBytes / 2;
  std::byte* content = ring_.reserve(sizeof(Fragment) + kBytesInACell);
  if (content == nullptr || !ring_.has_released(fragment_ends_.front())) return false;
  Slot slot = slots_.take(kSlotBytes);
  const std::size_t bytes = std::min(message.unsent.size(), slot ? kSlotBytes : kBytesInACell);
  std::memcpy(slot ? slot.data() : content + sizeof(Fragment), message.unsent.data(), bytes);
  message.unsent = message.unsent.subspan(bytes);
  const Fragment fragment{message.copy.size(), bytes, slot ? slot.hand_over() : SharedAddress{}};
  std::memcpy(content, &fragment, sizeof(fragment));
  ring_.publish(message.key, Cell::Kind::fragment, sizeof(fragment) + (fragment.slot ? 0 : bytes),
                message.signature);
  if (fragment.slot) *std::shift_left(fragment_ends_.begin(), fragment_ends_.end(), 1) = ring_.sent();
  return true;
}

bool ShmSender::send_unsent() {
  const RingPosition before = ring_.sent();
  while (fragmented_ && send_fragment(*fragmented_)) {
    if (fragmented_->unsent.empty()) fragmented_.reset();
  }
  for (; !untold_.empty(); untold_.pop_front()) {
    const auto& [kind, key, content] = untold_.front();
    std::byte* room = ring_.reserve(content.size());
    if (room == nullptr) break;
    std::memcpy(room, content.data(), content.size());
    ring_.publish(key, kind, content.size(), 0);
  }
  return ring_.sent() != before;
}

}  // namespace collc
