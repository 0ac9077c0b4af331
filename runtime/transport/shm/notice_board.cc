#include "runtime/transport/shm/notice_board.h"

#include <algorithm>

namespace collc {

void NoticeBoard::publish(MemberId member, std::string_view notice) {
  const std::size_t index = published_ % kNotices;
  members_[index].exchange(0);
  notices_[index].length = notice.copy(notices_[index].bytes.data(), kLongestNotice);
  members_[index] = member;
  ++published_;
}

std::optional<std::string> NoticeBoard::read(MemberId member) const {
  const std::uint64_t published = published_;
  for (std::uint64_t age = 1; age <= std::min<std::uint64_t>(published, kNotices); ++age) {
    const std::size_t index = (published - age) % kNotices;
    if (members_[index] != member) continue;
    std::string notice(notices_[index].bytes.data(), std::min(notices_[index].length, kLongestNotice));
    std::atomic_thread_fence(std::memory_order_acquire);
    if (members_[index] == member) return notice;  // else it was overwritten while we read it
  }
  return std::nullopt;
}

}  // namespace collc
