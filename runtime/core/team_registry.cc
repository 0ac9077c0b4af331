#include "runtime/core/team_registry.h"

#include <algorithm>

#include "runtime/core/team.h"

namespace collc {
namespace {

template <class Item>
void remember(std::deque<Item>& latest, Item item) {
  constexpr std::size_t kMost = 256;
  latest.push_back(std::move(item));
  if (latest.size() > kMost) latest.pop_front();
}

}  // namespace

void TeamRegistry::add(MemberId member, Team& team) {
  teams_[member] = &team;
  for (const ControlMessage& message : early_) {
    if (message.header.to == member) team.receive(message);
  }
}

void TeamRegistry::remove(const Departure& departure) {
  teams_.erase(departure.member);
  remember(departures_, departure);
}

bool TeamRegistry::have_process(ProcessId process) const {
  return std::ranges::any_of(teams_, [&](const auto& entry) {
    return std::ranges::count(entry.second->membership().processes, process, &Process::id) > 0;
  });
}

std::vector<Team*> TeamRegistry::all() const {
  std::vector<Team*> teams;
  teams.reserve(teams_.size());
  for (const auto& [member, team] : teams_) teams.push_back(team);
  return teams;
}

std::string TeamRegistry::name_of(std::uint64_t team) const {
  const auto found =
      std::ranges::find(teams_, team, [](const auto& entry) { return entry.second->membership().id; });
  return found != teams_.end() ? found->second->membership().name() : name_of_team(team);
}

void TeamRegistry::deliver(Peer& from, const Process* sender, ControlMessage message) {
  using Kind = ControlMessage::Kind;
  const ControlMessage::Header header = message.header;
  if (const auto team = teams_.find(header.to); team != teams_.end()) return team->second->receive(message);

  const auto departure = std::find_if(departures_.rbegin(), departures_.rend(),
                                      [&](const Departure& each) { return each.member == header.to; });
  if (departure == departures_.rend()) return remember(early_, std::move(message));
  if (header.kind == Kind::probe) departure->goodbye_to(header.from).send_to(from);
  if (header.kind == Kind::goodbye && sender != nullptr) departure->warn_if_it_contradicts(message, *sender);
}

}  // namespace collc
