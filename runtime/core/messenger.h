// A team's sends and receives.
//
// Each pair of ranks has one queue of announcements, which keeps their order. A short message lies in its
// announcement. For a long one, the receiver answers once a receive has matched it, and it then moves as a
// call of its own, by a plan of one step. An error ends only the send or the receive that it concerns.
#pragma once

#include <list>

#include "runtime/core/execution.h"
#include "runtime/core/failure_detector.h"
#include "runtime/core/task.h"

namespace collc {

struct TeamOptions;

struct MessageArgs {
  static constexpr int kAnyRank = -1;
  static constexpr int kAnyTag = -1;

  static MessageArgs to_send(Input message, int receiver, int tag) {
    return {true, const_cast<void*>(message.data), bytes_of(message), receiver, tag};
  }
  static MessageArgs to_receive(Output room, int sender, int tag) {
    return {false, room.data, bytes_of(room), sender, tag};
  }
  template <class Void>
  static std::size_t bytes_of(const Elements<Void>& buffer) {
    return buffer.count * (buffer.type == DataType::opaque ? buffer.opaque_bytes : size_of(buffer.type));
  }

  bool sends;
  void* data;
  std::size_t bytes;  ///< for a receive, the most that may come
  int peer;
  int tag;
};

class MessageTask final : public Task {
 public:
  explicit MessageTask(const MessageArgs& args) : args_(args) {}

  /// Once a receive has finished, its peer, tag and bytes are those of its message.
  const MessageArgs& args() const { return args_; }
  CallLabel label() const {
    return {args_.peer, args_.sends ? CallLabel::Operation::send : CallLabel::Operation::receive};
  }
  Call as_call() const { return {args_.data, args_.data, args_.bytes, DataType::uint8}; }

 private:
  friend class Messenger;

  /// Of a long message, once it has been announced or matched.
  struct Transfer {
    explicit Transfer(std::uint32_t its_id) : id(its_id) {}

    std::uint32_t id;
    bool fits = true;
    std::optional<CallQueues> answer{};  ///< until that has passed
    std::optional<Execution> execution{};
  };

  MessageArgs args_;
  std::unique_ptr<Event> callers_work_;  ///< if its buffer is on a device
  std::unique_ptr<Transfer> transfer_;
  double stalled_ = 0;
  Inquest inquest_{Traffic::messages};
  double peer_absent_ = 0;  ///< seconds
  std::size_t room_ = 0;    ///< that a receive had
};

class Messenger {
 public:
  /// The references must outlive it.
  Messenger(QueuePool& queues, FailureDetector& detector, const TeamOptions& options);

  /// Throws UsageError for a peer or a tag that there cannot be.
  void add(const std::shared_ptr<MessageTask>& task, void* stream);
  bool is_busy() const { return !posted_.empty() || !moving_.empty() || !with_unannounced_.empty(); }
  /// Whether anything moved.
  [[gnu::noinline]] bool advance();
  /// For when nothing has moved for `seconds` more. A task stalls only while somebody waits for it, unless it
  /// has a time-out of its own.
  void inspect(double seconds, double timeout);
  /// In the sends and receives that somebody waits for.
  Standing standing() const;
  bool waits_for_device() const;
  void abandon(const std::exception_ptr& error);
  void abandon(const MessageTask& task, const std::exception_ptr& error);

 private:
  using Tasks = std::list<std::shared_ptr<MessageTask>>;

  struct Announcement {
    int tag;
    std::uint32_t id;  ///< 0 if the message follows
    std::size_t bytes;
  };
  struct Unexpected {
    int source;
    Announcement announcement;
    std::string content;
  };
  struct Pair {
    Pair(QueuePool& pool, const QueueGeometry& geometry) : announcements(pool, geometry, Traffic::messages) {}

    CallQueues announcements;
    Tasks unannounced;
    int posted = 0;                                   ///< receives that name this rank
    std::array<std::shared_ptr<BoundPlan>, 2> plans;  ///< to receive, and to send
  };

  Pair& pair_with(int rank) { return pairs_.try_emplace(rank, queues_, geometry_).first->second; }
  void post(const std::shared_ptr<MessageTask>& receive);
  void count_posted(const MessageTask& receive, int change);
  bool announce(int peer);
  bool take_announcements(int source);
  void arrive(int source, const Announcement& announcement, std::string_view content);
  void match(const std::shared_ptr<MessageTask>& receive, int source, const Announcement& announcement,
             std::string_view content);
  [[noreturn]] void refuse_length(const MessageTask& task) const;
  void begin_transfer(MessageTask& task, std::uint32_t id);
  bool pass_answer(MessageTask& task);
  bool move(MessageTask& task);
  void inspect(MessageTask& task, double seconds, double timeout);

  // messenger_failure.cc
  std::optional<std::string> absence_of(int peer);
  std::string describe(const MessageTask& task) const;
  std::string describe_absence(const std::string& cause, const MessageTask& task) const;
  Standing standing_in(const MessageTask& task) const;
  /// With the exception that is being handled.
  void fail(const std::shared_ptr<MessageTask>& task);
  /// Takes the task out of whichever list has it.
  void end(std::shared_ptr<MessageTask> task, const std::exception_ptr& error);
  Tasks all_tasks() const;

  QueuePool& queues_;
  FailureDetector& detector_;
  const TeamOptions& options_;
  int rank_;
  QueueGeometry geometry_;
  DeviceTeam devices_;
  std::map<int, Pair> pairs_;
  std::set<int> with_unannounced_;
  std::set<int> awaited_;  ///< the ranks that posted receives name
  int posted_for_any_ = 0;
  int next_source_ = 0;
  Tasks posted_;
  std::list<Unexpected> unexpected_;
  Tasks moving_;
  std::uint32_t last_id_ = 0;
  double uninspected_ = 0;
  std::string record_;  ///< the line that says where the flight record is
  double recorded_at_ = 0;
};

}  // namespace collc
