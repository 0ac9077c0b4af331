#include "runtime/core/election.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace collc {
namespace {

/// A rank may decide and then leave, and the news of its leaving may be faster than its decision.
constexpr double kSecondsForADecision = 0.3;
/// Votes are repeated, since one is lost if its connection is replaced, and they show that their sender
/// lives.
constexpr double kFirstVoteInterval = 0.1;

std::set<int> ranks_in(const ControlMessage& message) {
  return nlohmann::json::from_cbor(message.body).get<std::set<int>>();
}

}  // namespace

BallotBox::Mail& BallotBox::of(std::uint64_t election) {
  Mail* known = elections_.find(election);
  return known != nullptr ? *known : elections_.insert(election, {});
}

void BallotBox::receive(Peer& from, const ControlMessage& message) {
  Mail& mail = of(message.header.to);
  if (mail.decision)
    return message.header.kind == ControlMessage::Kind::vote ? mail.decision->send_to(from) : void();
  const auto [kept, is_new] = mail.unread.try_emplace(message.header.source_rank, message);
  if (!is_new && kept->second.header.kind == ControlMessage::Kind::vote) kept->second = message;
}

Election::Election(const Terms& terms, std::set<int> absent, BallotBox& box, Ranks& ranks)
    : terms_(terms), absent_(std::move(absent)), box_(box), ranks_(ranks) {}

ControlMessage Election::message(ControlMessage::Kind kind) const {
  ControlMessage made{{.kind = kind, .source_rank = terms_.rank, .to = terms_.id}};
  nlohmann::json::to_cbor(absent_, made.body);
  return made;
}

int Election::leader() const {
  int rank = 0;
  while (absent_.contains(rank)) ++rank;
  return rank;
}

/// Returns whether there was a decision.
bool Election::read_mail() {
  for (const auto& [rank, letter] : std::exchange(box_.of(terms_.id).unread, {})) {
    if (absent_.contains(rank)) continue;
    if (letter.header.kind == ControlMessage::Kind::decision) {
      absent_ = ranks_in(letter);
      return true;
    }
    absent_.merge(ranks_in(letter));
    partners_[rank].has_voted = true;
    partners_[rank].silent = 0;
  }
  return false;
}

void Election::watch(int rank, double seconds) {
  Partner& partner = partners_[rank];
  partner.gone = ranks_.is_gone(rank) ? partner.gone + seconds : 0;
  partner.silent += seconds;
  if (partner.gone > kSecondsForADecision || (terms_.timeout > 0 && partner.silent > terms_.timeout))
    return void(absent_.insert(rank));
  if ((partner.until_next_vote -= seconds) > 0) return;
  partner.until_next_vote = std::max(kFirstVoteInterval, elapsed_ / 8);
  if (terms_.timeout > 0) partner.until_next_vote = std::min(partner.until_next_vote, terms_.timeout / 4);
  ranks_.send(rank, message(ControlMessage::Kind::vote));
}

std::set<int> Election::decide() {
  box_.of(terms_.id).decision = message(ControlMessage::Kind::decision);
  return absent_;
}

std::optional<std::set<int>> Election::advance(double seconds) {
  elapsed_ += seconds;
  if (read_mail()) return decide();
  if (absent_.contains(terms_.rank)) {
    if (leader() < terms_.size) ranks_.send(leader(), message(ControlMessage::Kind::vote));
    return absent_;
  }
  if (leader() != terms_.rank) {
    watch(leader(), seconds);
    return std::nullopt;
  }
  bool is_complete = true;
  for (int rank = terms_.rank + 1; rank < terms_.size; ++rank) {
    if (!absent_.contains(rank)) watch(rank, seconds);
    is_complete &= absent_.contains(rank) || (partners_[rank].has_voted && partners_[rank].gone == 0);
  }
  if (!is_complete) return std::nullopt;
  // The absent ones are told too, in case they come back.
  const ControlMessage decision = message(ControlMessage::Kind::decision);
  for (int rank = 0; rank < terms_.size; ++rank) {
    if (rank != terms_.rank) ranks_.send(rank, decision);
  }
  return decide();
}

}  // namespace collc
