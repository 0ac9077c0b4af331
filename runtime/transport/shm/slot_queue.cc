#include "runtime/transport/shm/slot_queue.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "collc/error.h"

namespace collc {
namespace {

using Form = SlotCell::Form;

std::uint16_t cell_number(std::uint64_t message) { return static_cast<std::uint16_t>(message + 1); }

}  // namespace

SlotSendQueue::SlotSendQueue(SlotArena& arena, SlotRing ring, const LendableSegments& segments, int receiver)
    : arena_(arena),
      ring_(ring),
      segments_(segments),
      spare_(arena.spare(receiver)),
      cells_(arena.geometry().cells),
      buffer_free_at_(arena.geometry().buffers),
      zero_copy_sends_(cells_) {}

bool SlotSendQueue::has_released(std::uint64_t messages) {
  return known_released_ >= messages ||
         (known_released_ = ring_.released->load(std::memory_order_acquire)) >= messages;
}

std::byte* SlotSendQueue::reserve(std::size_t bytes, const Message* made_from) {
  if (sent_ >= cells_ && !has_released(sent_ - cells_ + 1)) return nullptr;
  if (bytes <= SlotCell::kInlineBytes) return cell(sent_).data.data();
  if (!reserved_) {
    if (!has_released(buffer_free_at_[large_sent_ & (buffer_free_at_.size() - 1)])) return nullptr;
    reserved_ = next_buffer();
    // A line that this core has just read is cheaper to write than one that the other core read last.
    if (made_from != nullptr && made_from->transferable != nullptr) {
      reserved_ = static_cast<SlotReceiveQueue*>(made_from->transferable)->trade(*reserved_);
    } else if (std::exchange(spare_.just_read, false)) {
      std::swap(*reserved_, spare_.id);
    }
  }
  return arena_.address(*reserved_);
}

void SlotSendQueue::publish(Form form, std::size_t bytes, CallSignature signature) {
  SlotCell& next = cell(sent_);
  if (form != Form::inline_data) {
    next.buffer = std::exchange(reserved_, std::nullopt).value();
    buffer_free_at_[large_sent_++ & (buffer_free_at_.size() - 1)] = sent_ + 1;
  }
  next.form.store(form, std::memory_order_relaxed);
  next.signature = signature;
  next.bytes = static_cast<std::uint32_t>(bytes);
  next.number.store(cell_number(sent_++), std::memory_order_release);
  // Takes the next cell's line from the receiver's cache now, while we would only be waiting.
  if (sent_ - known_released_ < cells_) cell(sent_).signature = 0;
}

void SlotSendQueue::commit(std::size_t bytes, CallSignature signature) {
  publish(bytes <= SlotCell::kInlineBytes ? Form::inline_data : Form::buffered, bytes, signature);
}

LendableSegments::const_iterator SlotSendQueue::find_segment(const Strided& data) const {
  return std::ranges::find_if(segments_, [&](const auto& entry) {
    const std::byte* begin = entry.second->own();
    return !std::less()(data.first, begin) &&
           !std::less<const std::byte*>()(begin + entry.second->size(), data.end());
  });
}

SendQueue::Ticket SlotSendQueue::send_zero_copy(const Strided& data, CallSignature signature) {
  const auto& [id, segment] = *find_segment(data);
  cell(sent_).zero_copy = {id, static_cast<std::size_t>(data.first - segment->own()), data.stride};
  zero_copy_sends_[sent_ & (cells_ - 1)] = data;
  publish(Form::lent, data.bytes(), signature);
  return sent_ - 1;
}

bool SlotSendQueue::is_complete(Ticket ticket, bool is_urgent) {
  if (has_released(ticket + 1)) return true;
  SlotCell& lent = cell(ticket);
  Form expected = Form::lent;
  if (!is_urgent || !lent.form.compare_exchange_strong(expected, Form::recalling)) return false;
  const Strided& data = zero_copy_sends_[ticket & (cells_ - 1)];
  for (int i = 0; i < data.count; ++i)
    std::memcpy(arena_.address(lent.buffer) + i * data.width, data.first + i * data.stride, data.width);
  lent.form.store(Form::buffered, std::memory_order_release);
  return true;
}

SlotReceiveQueue::SlotReceiveQueue(SlotArena& arena, SlotRing ring, const LendableSegments& segments,
                                   int sender)
    : arena_(arena), ring_(ring), segments_(segments), sender_(sender), cells_(arena.geometry().cells) {}

const Message* SlotReceiveQueue::peek() {
  const SlotCell& next = cell();
  if (next.number.load(std::memory_order_acquire) != cell_number(released_)) return nullptr;
  message_ = {.data = next.data.data(), .bytes = next.bytes, .signature = next.signature};
  if (message_.bytes > SlotCell::kInlineBytes) describe_large(next.form.load(std::memory_order_acquire));
  return &message_;
}

void SlotReceiveQueue::describe_large(Form form) {
  if (form == Form::buffered) {
    message_.data = arena_.address(cell().buffer);
    message_.zero_copy_stride = 0;
    message_.transferable = this;
    return;
  }
  const SlotCell::ZeroCopySend& zero_copy = cell().zero_copy;
  const auto segment = segments_.find(zero_copy.segment);
  if (segment == segments_.end())
    throw MismatchError("a peer sent from a shared buffer whose counterpart on this rank is already freed");
  message_.data = segment->second->of(sender_) + zero_copy.offset;
  message_.zero_copy_stride = zero_copy.stride;
}

bool SlotReceiveQueue::claim() {
  Form seen = Form::lent;
  if (cell().form.compare_exchange_strong(seen, Form::claimed)) return true;
  if (seen == Form::buffered) describe_large(seen);
  return seen == Form::buffered;
}

BufferId SlotReceiveQueue::trade(BufferId replacement) {
  replacement_ = replacement;
  return cell().buffer;
}

void SlotReceiveQueue::release() {
  if (message_.bytes > SlotCell::kInlineBytes) {
    BufferId back = cell().buffer;
    if (replacement_) {
      back = *std::exchange(replacement_, std::nullopt);
    } else if (message_.zero_copy_stride == 0) {
      std::swap(back, arena_.spare(sender_).id);
      arena_.spare(sender_).just_read = true;
    }
    ring_.buffers[large_released_++ & (arena_.geometry().buffers - 1)] = back;
  }
  ring_.released->store(++released_, std::memory_order_release);
}

}  // namespace collc
