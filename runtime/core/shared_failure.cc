#include "runtime/core/shared_failure.h"

#include <fmt/core.h>

#include "compiler/support/clock.h"
#include "runtime/core/flight_record.h"
#include "runtime/core/team.h"
#include "runtime/engine/peer_errors.h"

namespace collc {

SharedFailure::SharedFailure(QueuePool& queues, const TeamOptions& options, const std::exception_ptr& found,
                             Scene scene)
    : queues_(queues),
      options_(options),
      found_(found),
      scene_(std::move(scene)),
      abort_{{.kind = ControlMessage::Kind::abort, .finder = queues.team().rank}},
      began_at_(clock_seconds()) {}

SharedFailure::SharedFailure(QueuePool& queues, const TeamOptions& options, const ControlMessage& abort)
    : queues_(queues), options_(options), abort_(abort), began_at_(clock_seconds()) {}

void SharedFailure::receive(const ControlMessage& message) {
  if (message.header.kind == ControlMessage::Kind::probe && spread_at_ > 0)
    queues_.post(message.header.source_rank, abort_);
  if (message.header.kind != ControlMessage::Kind::abort) return;
  if (spread_at_ == 0) {
    found_ = nullptr;
    abort_ = message;
    spread();
  } else if (message.header.finder < abort_.header.finder) {
    abort_.header.finder = message.header.finder;
    make_error();
  }
}

std::string SharedFailure::describe_steps(std::string_view evidence) {
  constexpr std::size_t kMostShown = 6;
  const bool is_renumbered = !queues_.team().has_world_ranks();
  const char* indent = is_renumbered ? "\n    " : "\n  ";
  std::string text = evidence.empty() ? "" : indent + std::string(evidence);
  std::stable_partition(scene_.waits.begin(), scene_.waits.end(), [&](const Executor::Wait& wait) {
    return wait.peer != kNoPeer && wait.peer == absent_rank();
  });
  for (const Executor::Wait& wait : std::span(scene_.waits).first(std::min(scene_.waits.size(), kMostShown)))
    text += indent + wait.description;
  return is_renumbered && !text.empty() ? "\n  by the communicator's own ranks:" + text : text;
}

std::pair<std::string, bool> SharedFailure::describe_found() {
  const Membership& team = queues_.team();
  const Process& self = *team.processes[team.rank];
  Inquirer& inquirer = queues_.context().inquirer();
  const std::string where = scene_.call.empty() ? "uses " + team.name() : "is in " + scene_.call;
  try {
    std::rethrow_exception(found_);
  } catch (const Disagreement& error) {
    const Process& peer = *team.processes[error.peer];
    const std::optional<std::string> theirs =
        error.peers_arguments.empty() ? inquirer.arguments_of(peer, team.id, error.call, began_at_)
                                      : error.peers_arguments;
    const std::optional<std::string> ours = inquirer.arguments_of(self, team.id, error.call, began_at_);
    return {
        describe_dispute(team.name(), error.call, {self, ours.value_or("")}, {peer, theirs.value_or("")}) +
            describe_steps(error.what()),
        !theirs};
  } catch (const TimeoutError& error) {
    abort_.header.absent_rank = error.absent_rank();
    const bool waits_for_peer =
        std::ranges::any_of(scene_.waits, [](const auto& wait) { return wait.peer != kNoPeer; });
    return {error.what() + (waits_for_peer ? "" : describe_steps()), false};
  } catch (const RunError& error) {
    abort_.header.ends_messages = dynamic_cast<const AbortedError*>(&error) != nullptr;
    const int absent = abort_.header.absent_rank = error.absent_rank();
    if (absent != RunError::kNoRank) {
      const bool is_bare = dynamic_cast<const Unreachable*>(&error) != nullptr;
      const std::optional<std::string> deed = inquirer.last_deed_of(*team.processes[absent], began_at_);
      std::string text =
          fmt::format("{}\n  rank {} {}", is_bare ? team.describe_loss(absent, error.what()) : error.what(),
                      self.world_rank, where);
      if (deed && !deed->empty()) text += fmt::format("\n  rank {} {}", team.world_rank(absent), *deed);
      return {text + describe_steps(), !deed};
    }
  } catch (const std::exception&) {
    // It is this rank's own fault.
  }
  return {fmt::format("{}\n  that was rank {} {}, which {}{}", pack_error(found_).substr(1), self.world_rank,
                      self.whereabouts(), where, describe_steps()),
          false};
}

void SharedFailure::make_error() {
  error_ = unpack_error(abort_.body + record_, abort_.header.absent_rank,
                        abort_.header.finder != queues_.team().rank);
}

bool SharedFailure::spread(bool at_once) {
  if (spread_at_ > 0) return true;
  if (found_) {
    const auto [message, is_incomplete] = describe_found();
    abort_.body = pack_error(found_)[0] + message;
    make_error();
    if (is_incomplete && !at_once && clock_seconds() < began_at_ + Inquirer::kPatienceSeconds) return false;
  }
  spread_at_ = clock_seconds();
  make_error();
  // The finder tells everybody. The others tell their contacts, who might else see only that they are gone.
  const Membership& team = queues_.team();
  for (int peer = 0; peer < team.size(); ++peer) {
    if (peer != team.rank && (found_ || queues_.contacts().contains(peer))) queues_.post(peer, abort_);
  }
  queues_.context().send_posts();
  if (options_.is_the_programs)
    record_ = record_failure(queues_.context(), team, std::string_view(abort_.body).substr(1));
  make_error();
  return true;
}

bool SharedFailure::is_over() { return spread() && clock_seconds() >= spread_at_ + kGraceSeconds; }

}  // namespace collc
