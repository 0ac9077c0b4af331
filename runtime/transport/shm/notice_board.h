#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/transport/peer.h"

namespace collc {

/// The latest notices of one process, in its shared memory, where peers read them whatever it is doing by
/// then. Zeros are an empty one.
class NoticeBoard {
 public:
  static constexpr std::size_t kLongestNotice = 424;

  /// Only for its own process. The oldest notice makes room.
  void publish(MemberId member, std::string_view notice);
  std::optional<std::string> read(MemberId member) const;

 private:
  static constexpr std::size_t kNotices = 1024;

  struct Notice {
    std::size_t length;
    std::array<char, kLongestNotice> bytes;
  };

  std::atomic<std::uint64_t> published_;
  std::array<std::atomic<MemberId>, kNotices> members_;  ///< 0 while its notice is being written
  std::array<Notice, kNotices> notices_;
};

}  // namespace collc
