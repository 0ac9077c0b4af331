#include "runtime/transport/shm/slot_queue.h"

#include <bit>

#include "collc/error.h"

namespace collc {

using Content = SlotState::Content;

const Segment* SharedBuffers::holding(const Strided& data) const {
  for (const auto& [id, segment] : own) {
    if (!std::less<const std::byte*>()(data.first, segment->data()) &&
        !std::less<const std::byte*>()(segment->data() + segment->size(), data.end())) {
      return segment;
    }
  }
  return nullptr;
}

SlotSendQueue::SlotSendQueue(ShmPeer& peer, const QueueKey& key, const QueueGeometry& geometry,
                             const SharedBuffers& buffers)
    : peer_(peer),
      sender_(peer.sender()),
      standing_{key, 0},
      slot_size_(std::clamp(std::bit_ceil(geometry.limits.slot_bytes), SegmentHeader::kLeastSlotBytes,
                            SlotPool::kLargestSlotBytes)),
      buffers_(buffers) {
  standing_.allowance =
      static_cast<std::int64_t>(slot_size_) * geometry.ring_buffers * geometry.queues_per_peer;
}

SlotSendQueue::~SlotSendQueue() {
  for (const Lent& lent : lent_) take_back(lent, true);
  sender_.credit().forget(standing_);
}

std::byte* SlotSendQueue::reserve_cell(std::size_t bytes) {
  std::byte* content = sender_.reserve(bytes);
  if (content == nullptr) peer_.note_blocked();
  return content;
}

std::byte* SlotSendQueue::reserve(std::size_t bytes, const Message* made_from) {
  if (!sender_.admits(standing_)) {
    if (standing_.has_asked) peer_.note_blocked();
    return nullptr;
  }
  return bytes <= kBytesInACell ? reserve_cell(bytes) : reserve_long(bytes, made_from);
}

std::byte* SlotSendQueue::reserve_long(std::size_t bytes, const Message* made_from) {
  if (reserve_cell(sizeof(SlotMessage)) == nullptr) return nullptr;
  if (!slot_ && copy_.size() == 0 && bytes <= slot_size_) {
    auto* received = static_cast<Slot*>(made_from != nullptr ? made_from->transferable : nullptr);
    slot_ = received != nullptr && received->size() >= bytes ? std::move(*received)
                                                             : peer_.take_slot(slot_size_for(bytes));
  }
  if (slot_) return slot_.data();
  if (bytes <= Cell::kMostBytes) return reserve_cell(bytes);
  if (copy_.size() != bytes) copy_ = PageBuffer(bytes);
  return copy_.data();
}

void SlotSendQueue::publish_slot(Slot slot, std::size_t bytes, CallSignature signature, const Loan& loan) {
  const auto cost = static_cast<std::uint32_t>(slot_size_for(bytes));
  const SlotMessage message{slot.hand_over(), static_cast<std::uint32_t>(bytes), cost, loan};
  std::memcpy(sender_.reserve(sizeof(message)), &message, sizeof(message));
  sender_.publish(standing_, Cell::Kind::in_slot, sizeof(message), signature, cost);
  peer_.note_news();
}

void SlotSendQueue::send_in_fragments(std::span<const std::byte> data, CallSignature signature) {
  sender_.send_in_fragments(standing_,
                            {&standing_, standing_.key, signature, data, std::exchange(copy_, {})});
  peer_.send_unsent();
}

void SlotSendQueue::commit(std::size_t bytes, CallSignature signature) {
  if (bytes > kBytesInACell && slot_) return publish_slot(std::move(slot_), bytes, signature);
  if (bytes > Cell::kMostBytes) return send_in_fragments({copy_.data(), bytes}, signature);
  sender_.publish(standing_, Cell::Kind::message, bytes, signature, cost_of_copy(bytes));
  peer_.note_news();
}

void SlotSendQueue::multicast(const MulticastId& id, const Strided& data, CallSignature signature) {
  if (Slot shared = peer_.slot_pool().multicast(id, data, slot_size_for(data.bytes()))) {
    slot_ = {};
    copy_ = {};
    return publish_slot(std::move(shared), data.bytes(), signature);
  }
  data.pack_into(reserve_long(data.bytes(), nullptr));
  commit(data.bytes(), signature);
}

SendQueue::Ticket SlotSendQueue::send_zero_copy(const Strided& data, CallSignature signature) {
  const Segment* source = buffers_.holding(data);
  if (slot_) {
    lent_.push_back({++tickets_, data, slot_.share(), source == nullptr});
    slot_.state().content.store(Content::lent, std::memory_order_relaxed);
    const auto address = reinterpret_cast<std::uintptr_t>(data.first);
    publish_slot(std::move(slot_), data.bytes(), signature,
                 source != nullptr
                     ? Loan{static_cast<std::size_t>(data.first - source->data()), data.stride, source->id()}
                     : Loan{address, data.stride, Loan::kPrivateMemory});
  } else if (copy_.size() > 0 && data.is_one_run()) {
    lent_.push_back({++tickets_, data, {}, true});
    send_in_fragments({data.first, data.bytes()}, signature);
  } else {
    data.pack_into(reserve_long(data.bytes(), nullptr));
    commit(data.bytes(), signature);
    ++tickets_;
  }
  return tickets_;
}

bool SlotSendQueue::take_back(const Lent& lent, bool is_urgent) {
  if (!lent.slot) {
    ShmSender::Fragmented* message = sender_.fragmented();
    if (message == nullptr || message->unsent.data() + message->unsent.size() != lent.data.end()) return true;
    if (!is_urgent) return false;
    message->unsent = {message->copy.data(), std::ranges::copy(message->unsent, message->copy.data()).out};
    return true;
  }
  std::atomic<Content>& content = lent.slot.state().content;
  Content seen = content.load(std::memory_order_acquire);
  if (seen == Content::read) return true;
  is_urgent |= lent.is_private && !sender_.receiver_can_fetch();
  if (seen != Content::lent || !is_urgent || !content.compare_exchange_strong(seen, Content::copying))
    return false;
  lent.data.pack_into(lent.slot.data());
  content.store(Content::filled, std::memory_order_release);
  peer_.note_news();  // it may have found the message in the middle of our copy
  return true;
}

bool SlotSendQueue::is_complete(Ticket ticket, bool is_urgent) {
  const auto lent = std::ranges::find(lent_, ticket, &Lent::ticket);
  if (lent == lent_.end()) return true;
  if (!take_back(*lent, is_urgent)) return false;
  lent_.erase(lent);
  return true;
}

SlotReceiveQueue::~SlotReceiveQueue() {
  if (parcel_) peer_.release(std::move(*parcel_));
}

const Message* SlotReceiveQueue::describe(const Cell& cell) {
  cell_ = &cell;
  message_ = {.data = cell.content(), .bytes = cell.bytes, .signature = cell.signature};
  return &message_;
}

const Message* SlotReceiveQueue::describe(Parcel& parcel) {
  Slot& slot = parcel.slot;
  Loan& loan = parcel.loan;
  if (loan.stride != 0 && slot.state().content.load(std::memory_order_acquire) == Content::filled) loan = {};
  message_ = {parcel.data(), parcel.bytes, parcel.signature, loan.stride};
  if (loan.stride == 0 && slot && !slot.is_shared()) message_.transferable = &slot;
  if (loan.stride == 0 || loan.segment == Loan::kPrivateMemory) return &message_;
  const auto source = buffers_.peers.find(loan.segment);
  if (source == buffers_.peers.end())
    throw MismatchError("a peer sent from a shared buffer whose counterpart on this rank is already freed");
  message_.data = source->second->data() + loan.offset;
  return &message_;
}

void SlotReceiveQueue::close() {
  mailbox_.clear(key_, [&](Parcel parcel) { peer_.release(std::move(parcel)); });
}

void SlotReceiveQueue::offer_room() {
  if (!mailbox_.empty() && mailbox_.take_request(key_, released_ + room_))
    peer_.grant(key_, released_ + room_);
}

const Message* SlotReceiveQueue::find_message() {
  if (!parcel_ && mailbox_.first(key_) != nullptr) parcel_ = mailbox_.take_first(key_);
  if (const Cell* cell = peer_.find_message(key_, parcel_)) return describe(*cell);
  if (parcel_) return describe(*parcel_);
  offer_room();
  return nullptr;
}

[[gnu::flatten]] const Message* SlotReceiveQueue::peek() {
  if (parcel_ || !mailbox_.empty()) return find_message();
  const Cell* head = peer_.head();
  if (head == nullptr) return nullptr;
  return head->key == key_ && head->kind == Cell::Kind::message ? describe(*head) : find_message();
}

bool SlotReceiveQueue::claim(std::byte* destination) {
  Parcel& parcel = parcel_.value();
  std::atomic<Content>& content = parcel.slot.state().content;
  Content seen = Content::lent;
  if (!content.compare_exchange_strong(seen, Content::claimed)) {
    if (seen == Content::filled) describe(parcel);
    return seen == Content::filled;
  }
  if (parcel.loan.segment != Loan::kPrivateMemory) return true;
  if (destination == nullptr) destination = parcel.slot.data();
  message_.data = destination;
  if (peer_.can_fetch() && peer_.memory().read(parcel.loan.offset, destination, parcel.bytes)) return true;
  peer_.give_up_fetching();
  content.store(Content::lent);
  peer_.note_news();  // it is now for the sender to copy
  return false;
}

void SlotReceiveQueue::release() {
  ++released_;
  if (!parcel_) return peer_.release(*cell_);
  peer_.release(std::move(*parcel_));
  parcel_.reset();
}

}  // namespace collc
