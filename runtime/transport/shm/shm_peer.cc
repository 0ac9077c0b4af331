#include "collc/error.h"
#include "runtime/transport/shm/shm_transport.h"

namespace collc {
namespace {

static_assert(Peer::kLongestPost <= Cell::kMostBytes);

Ring& add_ring(SharedHeap& heap, ProcessId receiver, std::size_t capacity) {
  SegmentHeader& own = SharedHeap::header_of(heap.own());
  const std::size_t index = own.ring_count.load(std::memory_order_relaxed);
  const SharedAddress address =
      index < own.rings.size() ? heap.allocate(Ring::bytes_for(capacity)) : SharedAddress{};
  if (!address)
    throw RunError("its segment has no room for another peer; raise `ulimit -v` or kernel.shmmax");
  auto& ring = *reinterpret_cast<Ring*>(heap.resolve(address));
  ring.capacity = capacity;
  ring.by_kernel = WayMeter::kFirstByKernel;
  own.rings[index] = {receiver, address.offset};
  own.ring_count.store(index + 1, std::memory_order_release);
  return ring;
}

}  // namespace

ShmPeer::ShmPeer(ShmTransport& transport, const Segment& segment, std::size_t ring_capacity)
    : transport_(transport),
      header_(SharedHeap::header_of(segment)),
      sender_(add_ring(transport.heap_, header_.process, ring_capacity), transport.slots_),
      segment_(segment) {}

bool ShmPeer::find_incoming_ring() {
  for (const std::size_t count = header_.ring_count.load(std::memory_order_acquire); rings_seen_ < count;) {
    const auto [receiver, offset] = header_.rings[rings_seen_++];
    if (receiver != transport_.header_.process) continue;
    incoming_.emplace(*reinterpret_cast<Ring*>(segment_.data() + offset));
    incoming_->ring().receiver_can_fetch = header_.memory.is_readable();
    return true;
  }
  return false;
}

void ShmPeer::post(std::string message) {
  sender_.tell(Cell::Kind::post, {}, std::move(message));
  send_unsent();
  header_.has_posts = true;
}

std::optional<std::string> ShmPeer::loss() {
  return segment_.has_lost_its_creator() ? std::optional(kEnded) : std::nullopt;
}

Slot ShmPeer::take_slot(std::size_t size) {
  return spare_ && spare_.size() == size ? std::move(spare_) : slot_pool().take(size, this);
}

bool ShmPeer::send_unsent() {
  const bool has_sent = sender_.send_unsent();
  if (has_sent) note_news();
  if (sender_.has_unsent()) {
    empty_ring();
    if (std::ranges::count(transport_.with_unsent_, this) == 0) transport_.with_unsent_.push_back(this);
  }
  return has_sent;
}

void ShmPeer::note_blocked() {
  empty_ring();
  if (sender_.has_unsent()) send_unsent();
}

std::optional<Parcel> ShmPeer::add_fragment(const Cell& head) {
  const auto fragment = head.content_as<Fragment>();
  if (!assembling_) {
    assembling_ = {.from = this,
                   .signature = head.signature,
                   .bytes = fragment.message_bytes,
                   .cost = cost_of_copy(fragment.message_bytes),
                   .long_copy = PageBuffer(fragment.message_bytes)};
    assembled_bytes_ = 0;
  }
  const Slot slot = fragment.slot ? Slot(segment_, fragment.slot.offset) : Slot();
  std::memcpy(assembling_->long_copy.data() + assembled_bytes_,
              slot ? slot.data() : head.content() + sizeof(fragment), fragment.bytes);
  assembled_bytes_ += fragment.bytes;
  return assembled_bytes_ == fragment.message_bytes ? std::exchange(assembling_, std::nullopt) : std::nullopt;
}

std::optional<Parcel> ShmPeer::unload(const Cell& head) {
  using enum Cell::Kind;
  std::optional<Parcel> parcel;
  if (head.kind == message) {
    parcel = {.from = this,
              .signature = head.signature,
              .bytes = head.bytes,
              .cost = cost_of_copy(head.bytes),
              .short_copy = std::make_unique_for_overwrite<std::byte[]>(head.bytes)};
    std::memcpy(parcel->short_copy.get(), head.content(), head.bytes);
  } else if (head.kind == in_slot) {
    const auto& [slot, bytes, cost, loan, timing] = head.content_as<SlotMessage>();
    const Segment& segment =
        slot.segment == segment_.id() ? segment_ : transport_.heap_.segment(slot.segment);
    parcel = {this, head.signature, bytes, cost, Slot(segment, slot.offset), loan, timing};
  } else if (head.kind == fragment) {
    parcel = add_fragment(head);
  } else if (head.kind == ask) {
    if (Mailbox<Parcel>* mailbox = transport_.mailroom_.find(head.key.receiver))
      mailbox->note_asked(head.key, head.content_as<std::uint32_t>());
  } else if (head.kind == grant) {
    sender_.credit().note_grant(head.key, head.content_as<std::uint32_t>());
  } else {
    posts_.emplace_back(reinterpret_cast<const char*>(head.content()), head.bytes);
  }
  incoming_->pop();
  note_news();
  return parcel;
}

void ShmPeer::keep(const QueueKey& key, Parcel parcel) {
  Mailbox<Parcel>* mailbox = transport_.mailroom_.find(key.receiver);
  mailbox != nullptr ? mailbox->add(key, std::move(parcel)) : release(std::move(parcel));
}

void ShmPeer::empty_ring() {
  while (const Cell* cell = head()) {
    const QueueKey key = cell->key;
    if (std::optional<Parcel> parcel = unload(*cell)) keep(key, std::move(*parcel));
  }
}

const Cell* ShmPeer::find_message(const QueueKey& key, std::optional<Parcel>& parcel) {
  while (const Cell* cell = parcel ? nullptr : head()) {
    const QueueKey of_cell = cell->key;
    if (of_cell == key && cell->kind == Cell::Kind::message) return cell;
    std::optional<Parcel> unloaded = unload(*cell);
    if (unloaded) of_cell == key ? void(parcel = std::move(unloaded)) : keep(of_cell, std::move(*unloaded));
  }
  return nullptr;
}

void ShmPeer::grant(const QueueKey& key, std::uint32_t messages) {
  sender_.tell(Cell::Kind::grant, key, messages);
  send_unsent();
}

void ShmPeer::note(const WayMeter::Sample& sample) {
  if (!meter_) meter_ = std::make_unique<WayMeter>(KernelSpeed::at_best());
  const WayMeter::Classes before = meter_->by_kernel();
  meter_->note(sample);
  if (meter_->by_kernel() != before)
    incoming_->ring().by_kernel.store(meter_->by_kernel(), std::memory_order_relaxed);
}

void ShmPeer::release(Parcel parcel) {
  Slot& slot = parcel.slot;
  if (slot && parcel.loan.stride != 0) {
    slot.state().content.store(SlotState::Content::read, std::memory_order_release);
  } else if (slot && (slot.lies_in(segment_) || slot.lies_in(transport_.heap_.own())) && !slot.is_shared()) {
    spare_ = std::move(slot);
  }
  slot = {};
  incoming_->settle(parcel.cost);
  note_news();
}

}  // namespace collc
