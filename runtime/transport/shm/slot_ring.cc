#include "runtime/transport/shm/slot_ring.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "collc/error.h"

namespace collc {
namespace {

using Form = SlotCell::Form;

std::size_t head_bytes(const RingGeometry& geometry) {
  constexpr std::size_t kLinePair = 2 * kCacheLine;
  return sizeof(SlotRing) + geometry.buffers * sizeof(SharedAddress) / kLinePair * kLinePair;
}

}  // namespace

SharedAddress SlotRing::create(SharedHeap& heap, RingGeometry geometry) {
  const SharedAddress address = heap.allocate(head_bytes(geometry) + geometry.cells * sizeof(SlotCell));
  auto& ring = *reinterpret_cast<SlotRing*>(heap.resolve(address));
  ring.geometry = geometry;
  std::generate_n(ring.buffers(), geometry.buffers, [&] { return heap.allocate(geometry.buffer_bytes); });
  return address;
}

SlotCell* SlotRing::cells() {
  return reinterpret_cast<SlotCell*>(reinterpret_cast<std::byte*>(this) + head_bytes(geometry));
}

const Segment* SharedBuffers::holding(const Strided& data) const {
  for (const auto& [id, segment] : own) {
    if (!std::less<const std::byte*>()(data.first, segment->data()) &&
        !std::less<const std::byte*>()(segment->data() + segment->size(), data.end())) {
      return segment;
    }
  }
  return nullptr;
}

void RingReader::describe_buffered() {
  message_.data = heap_.resolve(cell().long_message.buffer);
  message_.zero_copy_stride = 0;
  message_.transferable = this;
}

void RingReader::describe_long(const SharedBuffers& buffers) {
  const SlotCell::LongMessage& message = cell().long_message;
  message_.bytes = message.bytes;
  if (cell().form().load(std::memory_order_acquire) == Form::buffered) return describe_buffered();
  const auto source = buffers.peers.find(message.source_segment);
  if (source == buffers.peers.end())
    throw MismatchError("a peer sent from a shared buffer whose counterpart on this rank is already freed");
  message_.data = source->second->data() + message.source_offset;
  message_.zero_copy_stride = message.source_stride;
}

bool RingReader::claim() {
  Form seen = Form::zero_copy;
  if (cell().form().compare_exchange_strong(seen, Form::claimed)) return true;
  if (seen == Form::buffered) describe_buffered();
  return seen == Form::buffered;
}

SharedAddress RingReader::trade(SharedAddress replacement) {
  replacement_ = replacement;
  return cell().long_message.buffer;
}

void RingReader::return_buffer() {
  SharedAddress back = cell().long_message.buffer;
  if (replacement_) {
    back = *std::exchange(replacement_, std::nullopt);
  } else if (std::exchange(message_.transferable, nullptr) != nullptr) {
    std::swap(back, spare_.address);
    spare_.just_read = true;
  }
  ring_.buffers()[long_released_++ & (ring_.geometry.buffers - 1)] = back;
}

RingWriter::RingWriter(SharedHeap& heap, SlotRing& ring, SpareBuffer& spare)
    : heap_(heap),
      ring_(ring),
      cells_(ring.cells()),
      geometry_(ring.geometry),
      spare_(spare),
      buffer_free_at_(geometry_.buffers) {}

std::byte* RingWriter::reserve_buffer(const Message* made_from) {
  if (!reserved_) {
    const std::size_t index = long_sent_ & (geometry_.buffers - 1);
    if (!has_released(buffer_free_at_[index])) return nullptr;
    reserved_ = ring_.buffers()[index];
    if (made_from != nullptr && made_from->transferable != nullptr) {
      reserved_ = static_cast<RingReader*>(made_from->transferable)->trade(*reserved_);
    } else if (std::exchange(spare_.just_read, false)) {
      std::swap(*reserved_, spare_.address);
    }
  }
  return heap_.resolve(*reserved_);
}

void RingWriter::fill_long(Form form, std::size_t bytes) {
  SlotCell& next = cell(sent_);
  next.long_message.bytes = static_cast<std::uint32_t>(bytes);
  next.long_message.buffer = std::exchange(reserved_, std::nullopt).value();
  next.form().store(form, std::memory_order_relaxed);
  buffer_free_at_[long_sent_++ & (geometry_.buffers - 1)] = sent_ + 1;
}

std::uint64_t RingWriter::send_zero_copy(QueueKey key, const Segment& source, const Strided& data,
                                         CallSignature signature) {
  SlotCell::LongMessage& message = cell(sent_).long_message;
  message.source_segment = source.id();
  message.source_offset = data.first - source.data();
  message.source_stride = data.stride;
  sources_.resize(geometry_.cells);
  sources_[sent_ & (geometry_.cells - 1)] = data;
  fill_long(Form::zero_copy, data.bytes());
  publish(key, data.bytes(), signature);
  return sent_ - 1;
}

bool RingWriter::is_complete(std::uint64_t number, bool is_urgent) {
  if (has_released(number + 1)) return true;
  SlotCell& sent = cell(number);
  Form expected = Form::zero_copy;
  if (!is_urgent || !sent.form().compare_exchange_strong(expected, Form::copying)) return false;
  const Strided& data = sources_[number & (geometry_.cells - 1)];
  std::byte* buffer = heap_.resolve(sent.long_message.buffer);
  for (int i = 0; i < data.count; ++i)
    std::memcpy(buffer + i * data.width, data.first + i * data.stride, data.width);
  sent.form().store(Form::buffered, std::memory_order_release);
  return true;
}

}  // namespace collc
