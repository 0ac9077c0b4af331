#include "runtime/core/control_message.h"

#include <algorithm>
#include <atomic>

#include "runtime/core/consensus.h"

namespace collc {
namespace {

/// At the start of each post.
struct MessagePart {
  std::uint32_t message;
  std::uint32_t offset;
  std::uint32_t message_bytes;
};

}  // namespace

ControlMessage ControlMessage::parse(std::string_view bytes) {
  return {unpack<Header>(bytes), std::string(bytes.substr(std::min(sizeof(Header), bytes.size())))};
}

std::string ControlMessage::bytes() const { return pack(header) + body; }

void ControlMessage::send_to(Peer& peer) const {
  constexpr std::uint32_t kPartBytes = Peer::kLongestPost - sizeof(MessagePart);
  static std::atomic<std::uint32_t> sent = 0;
  const std::string all = bytes();
  for (MessagePart part{sent++, 0, static_cast<std::uint32_t>(all.size())}; part.offset < all.size();
       part.offset += kPartBytes)
    peer.post(pack(part) + all.substr(part.offset, kPartBytes));
}

std::optional<ControlMessage> MessageAssembly::add(const Posted& posted) {
  constexpr std::size_t kMostPartial = 4096;  // a sender may die between two parts
  const auto part = unpack<MessagePart>(posted.message);
  const std::string_view content = std::string_view(posted.message).substr(sizeof(part));
  if (content.size() == part.message_bytes) return ControlMessage::parse(content);
  if (partial_.size() == kMostPartial) partial_.clear();
  const auto place = partial_.try_emplace({posted.from, part.message}).first;
  Partial& partial = place->second;
  partial.bytes.resize(part.message_bytes);
  partial.bytes.replace(part.offset, content.size(), content);
  if ((partial.arrived += content.size()) < part.message_bytes) return std::nullopt;
  return ControlMessage::parse(partial_.extract(place).mapped().bytes);
}

}  // namespace collc
