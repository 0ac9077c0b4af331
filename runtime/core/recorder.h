// What COLLC_PROFILE records of a process. Any thread may use it. If the file cannot be written, it says so
// once, and the program goes on.
#pragma once

#include <unordered_map>

#include "runtime/core/biased_mutex.h"
#include "runtime/core/membership.h"
#include "runtime/core/profile_file.h"
#include "runtime/core/quick_clock.h"
#include "runtime/engine/call.h"
#include "runtime/engine/plan.h"

namespace collc {

class Recorder {
 public:
  using CallNumber = std::uint64_t;

  /// The process's first team gives it its rank in the job.
  Recorder(const std::filesystem::path& directory, const Membership& first_team, profile::Host host);

  /// `id` is the same on all members, and no other group has it.
  std::uint32_t add_group(std::uint64_t id, const Membership& team);
  /// `begin_message` and `begin` fill in the start and the schedule.
  CallNumber begin_message(profile::Call call);
  CallNumber begin(profile::Call call, const std::string& schedule, const Plan& plan, const Call& elements);
  void note_wait(CallNumber call, double since);
  void end(CallNumber call);
  void end_receive(CallNumber call, std::size_t bytes, int peer, int tag);
  /// Only the first counts.
  void finish();
  void close();

 private:
  struct RecentCall {
    std::array<std::uint64_t, 4> description;  ///< all of a `Call` but its start
    CallNumber number;
  };

  CallNumber append_call(profile::Call call);
  bool try_brief(profile::Record type, CallNumber call, double time);
  template <class First, class Item = std::byte>
  void append(profile::Record type, const First& first, std::span<const Item> rest = {}) {
    append_bytes(type, std::as_bytes(std::span(&first, 1)), std::as_bytes(rest));
  }
  void append_bytes(profile::Record type, std::span<const std::byte> first, std::span<const std::byte> rest);
  std::uint32_t number_of(const std::string& schedule);
  void append_counts(const Call& call, profile::Call& recorded);
  void append_traffic(const Plan& plan, const Call& call);
  void give_up(const std::exception& error);

  BiasedMutex mutex_;
  std::filesystem::path path_;
  std::optional<ProfileFile> file_;
  std::unordered_map<ProcessId, std::int32_t> job_ranks_;
  std::unordered_map<std::string, std::uint32_t> schedules_;
  const std::pair<const std::string, std::uint32_t>* last_schedule_ = nullptr;
  std::vector<std::uint64_t> numbers_;           ///< so that no call allocates
  std::array<RecentCall, 1024> recent_calls_{};  ///< by a hash
  QuickClock clock_;
  double latest_start_ = 0;  ///< of a call that was written in full
  std::uint32_t groups_ = 0;
  CallNumber calls_ = 0;
  bool has_finished_ = false;
};

}  // namespace collc
