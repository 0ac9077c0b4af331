// What processes tell each other outside their calls.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "runtime/transport/peer.h"

namespace collc {

struct ControlMessage {
  enum class Kind : std::uint8_t {
    // Between members of a team.
    probe,  ///< from a rank that has stalled, with its history
    answer,
    abort,    ///< with the packed error
    goodbye,  ///< with the history
    // Between processes, whatever teams they have by then.
    question,
    reply,
    trouble,  ///< the sender has had this error, in a team that the receiver is not in
    end_of_job,
    vote,  ///< on which ranks are absent
    decision,
  };
  struct Header {
    Kind kind;
    bool ends_messages = false;  ///< in an abort: sends and receives fail too
    int source_rank = 0;
    ProcessId sender = 0;
    MemberId from = 0;
    std::uint64_t to = 0;  ///< a member, or what a message between processes is about
    int finder = 0;        ///< in an abort: the rank that found the error
    int absent_rank = -1;  ///< in an abort: as the error has it
  };

  static ControlMessage parse(std::string_view bytes);
  std::string bytes() const;
  /// In as many posts as it takes.
  void send_to(Peer& peer) const;

  Header header;
  std::string body{};
};

/// Puts messages together from their posts, which may come in any order.
class MessageAssembly {
 public:
  /// The message, if this was its last missing part.
  std::optional<ControlMessage> add(const Posted& posted);

 private:
  struct Partial {
    std::string bytes;
    std::size_t arrived = 0;
  };

  std::map<std::pair<const Peer*, std::uint32_t>, Partial> partial_;
};

}  // namespace collc
