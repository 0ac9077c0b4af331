// Where messages wait that have come before their calls want them, and their senders' requests for grants.
#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "runtime/transport/queue_key.h"

namespace collc {

/// Of one member, through one transport.
template <class Parcel>
class Mailbox {
 public:
  bool empty() const { return backlogs_.empty(); }

  /// `Parcel::number` gives their order, and equal ones keep theirs.
  void add(const QueueKey& key, Parcel parcel) {
    std::list<Parcel>& parcels = backlogs_[place_of(key)].parcels;
    auto next = parcels.end();
    while (next != parcels.begin() && std::prev(next)->number > parcel.number) --next;
    parcels.insert(next, std::move(parcel));
  }
  Parcel* first(const QueueKey& key) {
    const auto backlog = backlogs_.find(place_of(key));
    return backlog != backlogs_.end() && !backlog->second.parcels.empty() ? &backlog->second.parcels.front()
                                                                          : nullptr;
  }
  Parcel take_first(const QueueKey& key) {
    const auto backlog = backlogs_.find(place_of(key));
    Parcel parcel = std::move(backlog->second.parcels.front());
    backlog->second.parcels.pop_front();
    tidy(backlog);
    return parcel;
  }

  void note_asked(const QueueKey& key, std::uint32_t message) {
    std::optional<std::uint32_t>& asked = backlogs_[place_of(key)].asked;
    asked = std::max(asked.value_or(0), message);
  }
  /// Whether the sender waits for a grant that this many messages would meet. It then counts as given.
  bool take_request(const QueueKey& key, std::uint32_t messages) {
    const auto backlog = backlogs_.find(place_of(key));
    if (backlog == backlogs_.end() || backlog->second.asked.value_or(UINT32_MAX) >= messages) return false;
    backlog->second.asked.reset();
    tidy(backlog);
    return true;
  }

  /// The key of a message that the calls before this one have left unread, if there is one.
  std::optional<QueueKey> leftover_before(std::uint32_t call) {
    for (auto backlog = backlogs_.begin(); backlog != backlogs_.end(); backlog = backlogs_.erase(backlog)) {
      const auto [its_call, connection] = backlog->first;
      if (static_cast<std::int32_t>(its_call - call) >= 0) break;
      if (!backlog->second.parcels.empty()) return QueueKey{0, its_call, connection};
    }
    return std::nullopt;
  }
  /// Calls `drop` for each parcel of a queue that has ended, or with no key of all queues.
  template <class Drop>
  void clear(const std::optional<QueueKey>& key, Drop drop) {
    const auto [begin, end] =
        key ? backlogs_.equal_range(place_of(*key)) : std::pair(backlogs_.begin(), backlogs_.end());
    for (auto backlog = begin; backlog != end; ++backlog) {
      for (Parcel& parcel : backlog->second.parcels) drop(std::move(parcel));
    }
    backlogs_.erase(begin, end);
  }

 private:
  using Place = std::pair<std::uint32_t, std::uint32_t>;
  struct Backlog {
    std::list<Parcel> parcels;
    std::optional<std::uint32_t> asked;  ///< the message that its sender has no credit for
  };

  static Place place_of(const QueueKey& key) { return {key.call, key.connection}; }
  void tidy(typename std::map<Place, Backlog>::iterator backlog) {
    if (backlog->second.parcels.empty() && !backlog->second.asked) backlogs_.erase(backlog);
  }

  std::map<Place, Backlog> backlogs_;
};

/// Ranks make and destroy teams at different times, so a message may come before its member, or after it.
template <class Parcel>
class Mailroom {
 public:
  Mailbox<Parcel>& open(MemberId member) { return mailboxes_[member]; }
  /// Null if the member has closed it.
  Mailbox<Parcel>* find(MemberId member) { return closed_.contains(member) ? nullptr : &mailboxes_[member]; }
  template <class Drop>
  void close(MemberId member, Drop drop) {
    // Only a call that has failed leaves messages under way, and they follow soon.
    constexpr std::size_t kRemembered = 1024;
    open(member).clear(std::nullopt, drop);
    mailboxes_.erase(member);
    closed_.insert(closed_in_order_.emplace_back(member));
    if (closed_in_order_.size() <= kRemembered) return;
    closed_.erase(closed_in_order_.front());
    closed_in_order_.pop_front();
  }
  bool has_only_empty_mailboxes() const {
    return std::ranges::all_of(mailboxes_, [](const auto& entry) { return entry.second.empty(); });
  }

 private:
  std::unordered_map<MemberId, Mailbox<Parcel>> mailboxes_;
  std::unordered_set<MemberId> closed_;
  std::deque<MemberId> closed_in_order_;
};

}  // namespace collc
