#include "runtime/core/inquirer.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/support/clock.h"
#include "compiler/support/units.h"
#include "runtime/core/team.h"

namespace collc {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Standing::Wait, rank, step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Standing, state, doing, waited, awaited)

namespace {

/// A question is lost if its connection is replaced meanwhile.
constexpr double kRepeatSeconds = 0.2;
/// No survey takes longer.
constexpr double kKeptSeconds = 2;

double seconds_since(const timespec& then) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return static_cast<double>(now.tv_sec - then.tv_sec) +
         1e-9 * static_cast<double>(now.tv_nsec - then.tv_nsec);
}

std::string with_trouble(const std::string& deed, const std::string& trouble) {
  return trouble.empty()
             ? deed
             : fmt::format("{}{}had this error: {}", deed, deed.empty() ? "" : "\n  it ", trouble);
}

}  // namespace

const std::string* Inquirer::ask(const Question& question, ProcessId witness, double since) {
  const std::uint64_t key = hash_text(witness, pack(question));
  Exchange& exchange = exchanges_[key];
  if (exchange.replied_at >= since) return &exchange.reply;
  if (const double now = clock_seconds();
      exchange.asked_at < since || now > exchange.asked_at + kRepeatSeconds) {
    exchange.asked_at = now;
    const Process& self = context_.self();
    const ControlMessage message{{.kind = ControlMessage::Kind::question,
                                  .source_rank = self.world_rank,
                                  .sender = self.id,
                                  .to = key},
                                 pack(question)};
    if (Peer* way = context_.way_to(witness)) message.send_to(*way);
  }
  return nullptr;
}

Standing Inquirer::standing_of(const Process& process, double since, std::uint64_t team, bool& is_known) {
  Peer* way = context_.way_to(process.id);
  if (way == nullptr) return {Standing::State::beyond_reach};
  if (const std::string* reply = ask({Question::Topic::standing, process.id, team}, process.id, since))
    return nlohmann::json::from_cbor(*reply).get<Standing>();
  const bool is_lost = way->loss().has_value();
  const bool is_overdue = is_lost || clock_seconds() > since + kPatienceSeconds / 2;
  const std::optional<std::string> deed = is_overdue ? last_deed_of(process, since) : std::nullopt;
  is_known &= is_lost && deed;
  return {is_lost ? Standing::State::lost : Standing::State::silent, deed.value_or("")};
}

Inquirer::Survey Inquirer::survey(const Standing& own, std::span<const Process* const> processes,
                                  double since, std::uint64_t team) {
  Survey found;
  const Process& self = context_.self();
  found.graph.nodes[self.id] = {self.world_rank, self.whereabouts(), own};
  std::vector<std::pair<ProcessId, int>> wanted;
  const auto follow = [&](const Standing& standing) {
    for (const auto& [process, wait] : standing.awaited) wanted.emplace_back(process, wait.rank);
  };
  follow(own);
  for (const Process* process : processes) wanted.emplace_back(process->id, process->world_rank);
  while (!wanted.empty()) {
    const auto [id, rank] = wanted.back();
    wanted.pop_back();
    const auto [node, is_new] =
        found.graph.nodes.try_emplace(id, rank, "", Standing{Standing::State::beyond_reach});
    const Process* process = is_new ? context_.find_process(id) : nullptr;
    if (process == nullptr) continue;
    node->second = {rank, process->whereabouts(), standing_of(*process, since, team, found.is_complete)};
    follow(node->second.standing);
  }
  return found;
}

std::optional<int> Inquirer::surveyor_of(std::uint64_t team) const {
  const auto surveyor = surveyors_.find(team);
  if (surveyor == surveyors_.end() || clock_seconds() > surveyor->second.second + kKeptSeconds / 2)
    return std::nullopt;
  return surveyor->second.first;
}

std::string Inquirer::last_deed_in(const FlightLog& log) const {
  const std::vector<CallNote> notes = log.notes();
  if (notes.empty()) return "has made no call yet";
  const CallNote& last = notes.back();
  return with_trouble(
      fmt::format("last {} {}; that began {} ago", last.verb(),
                  last.describe(context_.teams().name_of(last.team)), format_time(seconds_since(last.began))),
      log.last_error());
}

std::optional<std::string> Inquirer::last_deed_of(const Process& process, double since) {
  constexpr int kMostWitnesses = 2;
  if (const FlightLog* log = context_.flight_log_of(process.id)) return last_deed_in(*log);
  if (const auto told = troubles_.find(process.id); told != troubles_.end())
    return with_trouble("", told->second);
  int witnesses = 0;
  bool is_awaited = false;
  for (const Process* other : context_.known_processes()) {
    if (std::string_view(other->host) != process.host || other->id == process.id || other->segment < 0)
      continue;
    if (Peer* way = context_.way_to(other->id); way == nullptr || way->loss()) continue;
    const std::string* reply = ask({Question::Topic::last_deed, process.id}, other->id, since);
    if (reply != nullptr && !reply->empty()) return *reply;
    is_awaited |= reply == nullptr;
    if (++witnesses == kMostWitnesses) break;
  }
  return is_awaited ? std::nullopt : std::optional<std::string>("");
}

std::optional<std::string> Inquirer::arguments_of(const Process& process, std::uint64_t team,
                                                  std::uint64_t call, double since) {
  const Question question{Question::Topic::arguments, process.id, team, call};
  if (context_.flight_log_of(process.id) != nullptr) return reply_to(question);
  const std::string* reply = ask(question, process.id, since);
  return reply != nullptr ? std::optional(*reply) : std::nullopt;
}

Standing Inquirer::own_standing() const {
  Standing own{Standing::State::away};
  for (Team* team : context_.active_teams()) {
    Standing in_team = team->standing();
    if (std::tie(in_team.state, in_team.waited) > std::tie(own.state, own.waited)) std::swap(own, in_team);
    own.awaited.merge(in_team.awaited);
  }
  if (own.state == Standing::State::away) own.doing = last_deed_in(context_.flight_log());
  return own;
}

std::string Inquirer::reply_to(const Question& question) const {
  std::string reply;
  const FlightLog* log = context_.flight_log_of(question.subject);
  if (question.topic == Question::Topic::standing) {
    nlohmann::json::to_cbor(own_standing(), reply);
  } else if (log != nullptr && question.topic == Question::Topic::last_deed) {
    reply = last_deed_in(*log);
  } else if (const auto note = log != nullptr ? log->find(question.team, question.call) : std::nullopt) {
    reply = note->arguments();
  }
  return reply;
}

void Inquirer::receive(Peer& from, const ControlMessage& message) {
  const ControlMessage::Header& header = message.header;
  if (header.kind == ControlMessage::Kind::trouble) return void(troubles_[header.sender] = message.body);
  if (header.kind == ControlMessage::Kind::reply) {
    if (const auto asked = exchanges_.find(header.to); asked != exchanges_.end())
      asked->second = {asked->second.asked_at, clock_seconds(), message.body};
    return;
  }
  const auto question = unpack<Question>(message.body);
  if (question.topic == Question::Topic::standing && question.team != 0 &&
      header.source_rank <= surveyor_of(question.team).value_or(header.source_rank))
    surveyors_[question.team] = {header.source_rank, clock_seconds()};
  ControlMessage{{.kind = ControlMessage::Kind::reply, .to = header.to}, reply_to(question)}.send_to(from);
}

void Inquirer::forget_old_replies() {
  const double oldest = clock_seconds() - 2 * kKeptSeconds;
  std::erase_if(exchanges_, [&](const auto& entry) { return entry.second.asked_at < oldest; });
  std::erase_if(surveyors_, [&](const auto& entry) { return entry.second.second < oldest; });
}

}  // namespace collc
